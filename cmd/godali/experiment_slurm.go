package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/godali/godali/adapt"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

// slurmFlags are --slurm, --status and the --task that scripts give.
type slurmFlags struct {
	cmd            *cobra.Command
	submit, status *bool
	task           *string
}

func addSlurm(cmd *cobra.Command) slurmFlags {
	f := cmd.Flags()
	flags := slurmFlags{
		cmd:    cmd,
		submit: f.Bool("slurm", false, "submit what is neither finished nor queued as Slurm jobs, as the file's [slurm] table says"),
		status: f.Bool("status", false, "list each cell's state, job and log under Slurm"),
		task:   f.String("task", "", "do the work of a submitted job"),
	}
	cobra.CheckErr(f.MarkHidden("task"))
	return flags
}

func (f slurmFlags) given() bool { return *f.submit || *f.status || *f.task != "" }

func (f slurmFlags) run(e adapt.Experiment, device deviceFlags, dryRun, asJSON bool) error {
	mode, unused := "slurm", []string{"task", "report-only", "json", "device", "threads"}
	if *f.status { // which may be added to the command that submitted
		mode, unused = "status", []string{"task", "report-only", "dry-run", "device", "threads"}
	} else if !*f.submit {
		mode, unused = "task", []string{"report-only", "dry-run", "json", "only"}
	}
	for _, name := range unused {
		if f.cmd.Flags().Changed(name) {
			return fault.Input("--%s has no use with --%s", name, mode)
		}
	}
	ctx, stdout := f.cmd.Context(), f.cmd.OutOrStdout()
	if mode == "task" {
		return e.RunTask(ctx, *f.task, device.open)
	}

	dev, err := native.Open(native.Options{Device: "cpu", Threads: 1})
	if err != nil {
		return err
	}
	defer dev.Close()
	if mode == "status" {
		cells, err := e.Status(ctx, dev)
		if err != nil {
			return err
		} else if asJSON {
			return printJSON(stdout, cells)
		}
		return printStatus(stdout, cells)
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if !dryRun {
		stdout = nil
	}
	return e.Submit(ctx, dev, program, stdout)
}

func printStatus(w io.Writer, cells []adapt.CellStatus) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	oneLine := strings.NewReplacer("\n", `\n`, "\r", `\r`, "\t", `\t`)
	fmt.Fprintln(table, "CELL\tSTATE\tSTAGE\tJOB\tLOG")
	for _, c := range cells {
		fields := []string{c.Name, c.State, c.Stage, c.Job, c.Log}
		if c.Error != "" {
			fields[4] += "  " + c.Error
		}
		for i, field := range fields {
			fields[i] = oneLine.Replace(cmp.Or(field, "-"))
		}
		fmt.Fprintln(table, strings.Join(fields, "\t"))
	}
	return table.Flush()
}
