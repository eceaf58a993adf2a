package main

import (
	"cmp"
	"io"

	"github.com/spf13/cobra"

	"github.com/godali/godali/bench/speed"
	"github.com/godali/godali/internal/fault"
)

func init() { register(newBench) }

func newBench() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bench [operators|csls|train|decode]...",
		Short: "Time operators, CSLS, training and decoding",
		Long: "Time the named benchmarks, or all of them, on generated input. Each row is the median of several samples\n" +
			"after a warm-up, with their spread and the share of the device's best large matrix product.",
		Example:   "  godali bench --out old.json\n  godali bench train --compare old.json\n  godali bench --device cuda",
		ValidArgs: speed.Groups,
	}
	var o speed.Options
	f := cmd.Flags()
	f.StringVar(&o.Model, "preset", "", meaning("preset", "tiny, small, base or lstm (default: small, or base on a card)"))
	f.IntVar(&o.Words, "max-vocab", 0, meaning("max-vocab", "for csls (default: 10000, or 200000 on a card)"))
	f.IntVar(&o.Samples, "samples", speed.DefaultSamples, "`number` of timings of each benchmark")
	compare := f.String("compare", "", "`file` that an earlier run's --out wrote, to show the change in speed")
	precision, device, asJSON := addPrecision(cmd, ""), addDevice(cmd), addJSON(cmd)
	out := addOut(cmd, "it gets the results as JSON")
	cmd.RunE = func(cmd *cobra.Command, groups []string) (err error) {
		o.Groups, o.Precision = groups, *precision
		if err := cmp.Or(o.Check(), checkBenchFlags(cmd, o)); err != nil {
			return err
		}
		var old *speed.Report
		if f.Changed("compare") {
			if old, err = speed.ReadReport(*compare); err != nil {
				return err
			}
		}
		d, err := device.open()
		if err != nil {
			return err
		}
		defer d.Close()
		report, failures := speed.Run(cmd.Context(), d, o)
		if report == nil {
			return failures
		}
		if old != nil {
			report.Compare(old)
		}
		writeJSON := func(w io.Writer) error { return printJSON(w, report) }
		if out.path != "" {
			err = out.write(writeJSON)
		}
		if *asJSON || f.Changed("out") && out.path == "" {
			return cmp.Or(err, writeJSON(cmd.OutOrStdout()), failures)
		}
		return cmp.Or(err, report.WriteTable(cmd.OutOrStdout()), failures)
	}
	return cmd
}

// checkBenchFlags refuses the flags that the library would pass over.
func checkBenchFlags(cmd *cobra.Command, o speed.Options) error {
	given := cmd.Flags().Changed
	switch {
	case o.Samples == 0 || given("max-vocab") && o.Words == 0:
		return fault.Input("--samples and --max-vocab must be above 0")
	case given("max-vocab") && !o.Includes("csls"):
		return fault.Input("--max-vocab applies only to csls")
	case (given("preset") || given("precision")) && !o.Includes("train") && !o.Includes("decode"):
		return fault.Input("--preset and --precision apply only to train and decode")
	}
	return nil
}
