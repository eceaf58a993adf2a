package main

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/godali/godali/bench/doctor"
)

func init() { register(newDoctor) }

func newDoctor() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Describe this machine, and check every operator on its devices",
		Long: "Print the processor, libraries, driver and cards that were found, and compare every operator on each\n" +
			"device with a float64 reference. Exit status 1 means that a case failed or that a card cannot be used.",
		Example: "  godali doctor\n  godali doctor --device cuda --operator matmul,top_k",
		Args:    cobra.NoArgs,
	}
	var o doctor.Options
	f := cmd.Flags()
	f.StringVar(&o.Device, "device", "all", meaning("device", "all checks the CPU and every card"))
	f.StringVar(&o.Cases, "cases", "all", "`which` cases to run: quick (a card's first-use check), small (all but the full-size ones) or all")
	f.StringSliceVar(&o.Operators, "operator", nil, "check only the operators of these `names`")
	threads, asJSON := addThreads(cmd), addJSON(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		o.Threads = *threads
		report, err := doctor.Run(cmd.Context(), o)
		if err != nil {
			return err
		}
		if *asJSON {
			return cmp.Or(printJSON(cmd.OutOrStdout(), report), report.Err())
		}
		return cmp.Or(report.WriteText(cmd.OutOrStdout()), report.Err())
	}
	return cmd
}
