package main

import (
	"cmp"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godali/godali/adapt"
	"github.com/godali/godali/internal/progress"
)

func init() { register(newExperiment) }

func newExperiment() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "experiment FILE.toml",
		Short: "Compare methods over a grid of domains, presets, data sizes and seeds",
		Long: "Run the grids of an experiment file, and print a table of methods by domain.\n\n" +
			"Each cell is one 'godali adapt' run, and cells share every stage that they have in common.\n" +
			"Running the command again carries on. Several processes may share one --out, each with its own --only.\n" +
			"A cell that fails does not stop the others; the exit status is then 1.",
		Example: "  godali experiment experiments/hu-table3.toml --data data --out runs/table3\n" +
			"  godali experiment study.toml --only 'medical/*' --only '*/dali+bt' --on-dev\n" +
			"  godali experiment study.toml --slurm",
		Args: cobra.ExactArgs(1),
	}
	var e adapt.Experiment
	f := cmd.Flags()
	f.StringVar(&e.Data, "data", "", "`folder` from which the file's paths start (default: the file's own)")
	addOutFolder(cmd, &e.Out, "it gets the reports and the cached stages (default: runs/FILE)")
	f.StringVar(&e.Stages, "stages", "", meaning("stages", ""))
	f.StringArrayVar(&e.Only, "only", nil, "run only the cells whose whole name matches this `pattern`, in which * is any text (repeatable)")
	f.BoolVar(&e.OnDev, "on-dev", false, "score on the dev sets in place of the test sets, to choose among methods")
	f.StringVar(&e.Baseline, "baseline", "", meaning("baseline", "a method (default: the file's)"))
	f.BoolVar(&e.ReportOnly, "report-only", false, "run nothing, and report the cells that are finished")
	dryRun := f.Bool("dry-run", false, "list the cells, and read no corpus; with --slurm, print the scripts")
	device, asJSON := addDevice(cmd), addJSON(cmd)
	cmd.MarkFlagsMutuallyExclusive("report-only", "dry-run")
	cmd.MarkFlagsMutuallyExclusive("report-only", "only")
	cluster := addSlurm(cmd)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := refuseEmpty(cmd); err != nil {
			return err
		}
		if e.File = args[0]; e.Out == "" {
			e.Out = filepath.Join("runs", strings.TrimSuffix(filepath.Base(e.File), ".toml"))
		}
		if cluster.given() {
			return cluster.run(e, device, *dryRun, *asJSON)
		}
		if *dryRun {
			return listCells(cmd, e, *asJSON)
		}
		dev, err := device.open()
		if err != nil {
			return err
		}
		defer dev.Close()
		comparison, failed := e.Run(cmd.Context(), dev)
		if comparison == nil {
			return failed
		}
		progress.Logf(cmd.Context(), "see %s", filepath.Join(e.Out, "report.html"))
		if *asJSON {
			err = printJSON(cmd.OutOrStdout(), comparison)
		} else {
			_, err = io.WriteString(cmd.OutOrStdout(), comparison.Markdown())
		}
		return cmp.Or(err, failed)
	}
	return cmd
}

func listCells(cmd *cobra.Command, e adapt.Experiment, asJSON bool) error {
	cells, err := e.Cells(cmd.Context())
	if err != nil {
		return err
	}
	if asJSON {
		return printJSON(cmd.OutOrStdout(), cells)
	}
	var names strings.Builder
	for _, cell := range cells {
		names.WriteString(cell.Name + "\n")
	}
	_, err = io.WriteString(cmd.OutOrStdout(), names.String())
	return err
}
