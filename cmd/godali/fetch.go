package main

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/fetch"
)

func init() { register(newFetch) }

func newFetch() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fetch NAME/VERSION[/PAIR]...",
		Short: "Download corpora from OPUS, and split them into train, dev and test",
		Long: "Download corpora from OPUS, join them, drop duplicates, and split them into train, dev and test.\n" +
			"No sentence of dev or test stays in train. Give PAIR where OPUS's is not --langs in sorted order.",
		Example: "  godali fetch --langs de-en EMEA/v3 --out data/medical\n" +
			"  godali fetch --langs de-en GNOME/v1 KDE4/v2 OpenOffice/v3/de-en_GB --out data/it",
		Args: cobra.MinimumNArgs(1),
	}
	var opts fetch.Options
	flags := cmd.Flags()
	addOutFolder(cmd, &opts.Out, "it must be new or empty")
	flags.IntVar(&opts.Dev, "dev-size", 2000, "`number` of pairs in the dev set; 0 for none")
	flags.IntVar(&opts.Test, "test-size", 2000, "`number` of pairs in the test set; 0 for none")
	flags.StringVar(&opts.Mirror, "mirror", fetch.OPUS, "base `address` of a server with OPUS's paths")
	langs, seed, asJSON := addLangs(cmd, true), addSeed(cmd), addJSON(cmd)
	markRequired(cmd, "out")
	addThreads(cmd)
	cmd.RunE = func(cmd *cobra.Command, corpora []string) error {
		opts.Corpora, opts.Langs, opts.Seed = corpora, *langs, *seed
		report, err := fetch.Run(cmd.Context(), opts)
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), report)
		}
		return printFetched(cmd.OutOrStdout(), report)
	}
	return cmd
}

func printFetched(w io.Writer, report *fetch.Report) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	_, _ = fmt.Fprintln(table, "corpus\tread\tblank\tduplicate\toverlap\ttrain\tdev\ttest\t")
	rows := report.Corpora
	if len(rows) > 1 {
		rows = append(rows, fetch.Corpus{Name: "total", Counts: report.Total})
	}
	for _, c := range rows {
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\t%d\t%d\t%d\t\n", c.Name, c.Read, c.Blank, c.Duplicate, c.Overlap, c.Train, c.Dev, c.Test)
	}
	return table.Flush()
}
