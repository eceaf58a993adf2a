package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godali/godali/adapt"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/toy"
)

var demoPairs = 8000 // tests take fewer

const (
	demoSamples = 4
	demoTerms   = 8
)

func init() { register(newDemo) }

func newDemo() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Adapt a tiny model on a generated corpus, and show the effect",
		Long: "Generate a small German-English corpus from a toy grammar, run 'godali adapt --preset tiny' on it,\n" +
			"and show translations and scores before and after. It needs no network and no data.",
		Example: "  godali demo --out demo",
		Args:    cobra.NoArgs,
	}
	var out string
	addOutFolder(cmd, &out, "it keeps the corpus and the results (default: keep nothing)")
	device, seed := addDevice(cmd), addSeed(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		dev, err := device.open()
		if err != nil {
			return err
		}
		defer dev.Close()
		dir := out
		if dir == "" {
			if dir, err = os.MkdirTemp("", "godali-demo-"); err != nil {
				return err
			}
			defer func() { _ = os.RemoveAll(dir) }()
		}
		progress.Logf(cmd.Context(), "generating a toy corpus in %s", filepath.Join(dir, "corpus"))
		c, err := toy.Write(filepath.Join(dir, "corpus"), demoPairs, *seed)
		if err != nil {
			return err
		}
		report, err := adapt.Run(cmd.Context(), dev, adapt.Options{
			Langs: toy.Langs, Train: c.Train, Dev: c.Dev, Mono: c.Mono, Tests: []string{c.Test}, Preset: "tiny", Seed: *seed, Out: dir,
		})
		if err != nil {
			return err
		}
		return printDemo(cmd.OutOrStdout(), report, out)
	}
	return cmd
}

func printDemo(w io.Writer, report *adapt.Report, kept string) error {
	var b strings.Builder
	b.WriteString("\nThis corpus is generated from a toy grammar, so its scores say nothing about real text.\n" +
		"The base model learnt from everyday sentence pairs. Medical words occur only in monolingual text.\n\n" +
		"Some of the induced lexicon:\n")
	for _, term := range report.Lexicon[:min(len(report.Lexicon), demoTerms)] {
		fmt.Fprintf(&b, "  %-12s %s\n", term.Source, term.Target)
	}
	for _, s := range report.Tests[0].Samples[:demoSamples] {
		fmt.Fprintf(&b, "\nsource     %s\nbefore     %s\nafter      %s\nreference  %s\n", s.Source, s.Before, s.After, s.Reference)
	}
	report.Dev.Corpus, report.Tests[0].Corpus = "everyday", "medical"
	b.WriteString("\n" + formatScores(report) + "\n")
	if kept == "" {
		b.WriteString("Nothing was kept; --out DIR keeps the corpus, the models and a report.\n")
	} else {
		fmt.Fprintf(&b, "The report is %s, and 'godali translate %s' runs the adapted model.\n",
			filepath.Join(kept, "report.html"), filepath.Join(kept, "model"))
	}
	b.WriteString("For your own text, see 'godali adapt --help'.\n")
	_, err := io.WriteString(w, b.String())
	return err
}
