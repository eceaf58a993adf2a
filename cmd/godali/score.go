package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/metric"
)

func init() { register(newScore) }

func newScore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "score REF...",
		Short: "Score the translations on standard input with BLEU and chrF",
		Long: "Score the translations on standard input with BLEU and chrF, as sacreBLEU 2.6.0 does.\n" +
			"Each REF is a whole reference translation. Give raw text, not tokens or subwords.",
		Example: "  godali score medical/test.en --langs de-en < after.en\n" +
			"  godali score medical/test.en --baseline before.en < after.en",
		Args: cobra.MinimumNArgs(1),
	}
	var opts metric.Options
	flags := cmd.Flags()
	flags.StringVar(&opts.Tokenize, "tokenize", "", "`name` of BLEU's tokeniser: 13a, intl, zh, char or none (default: by target language, else 13a)")
	flags.BoolVar(&opts.Lowercase, "lowercase", false, "ignore case in both metrics")
	confidence := flags.Bool("confidence", false, "add 95% confidence intervals")
	baseline := flags.String("baseline", "", meaning("baseline", "a file of its translations"))
	langs, text, seed, asJSON := addLangs(cmd, false), addText(cmd), addSeed(cmd), addJSON(cmd)
	addThreads(cmd)
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		paired := flags.Changed("baseline")
		switch {
		case slices.Contains(paths, "-") || paired && (*baseline == "-" || *baseline == ""):
			return fault.Input("standard input holds the translations, so a reference or baseline must be a file")
		case flags.Changed("seed") && !*confidence && !paired:
			return fault.Input("--seed needs --confidence or --baseline; plain scores involve no chance")
		}
		ctx := cmd.Context()
		read := func(name, path string) metric.Text {
			return metric.Text{Name: name, Lines: corpus.ReadLines(ctx, *text, path)}
		}
		hyps := read("standard input", "-")
		var refs []metric.Text
		for _, path := range paths {
			refs = append(refs, read(path, path))
		}
		opts.Lang = langs[1]
		var s scores
		switch {
		case paired:
			s, err = compareScores(ctx, opts, *seed, hyps, read(*baseline, *baseline), refs)
		case *confidence:
			s, _, err = resampleScores(ctx, opts, *seed, hyps, refs)
		default:
			s.Result, err = metric.Stream(ctx, opts, hyps, refs...)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), s)
		}
		lines := s.format()
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "BLEU %s  %s\nchrF %s  %s\n", lines.BLEU, s.BLEUSignature, lines.ChrF, s.ChrFSignature)
		return err
	}
	return cmd
}

// scores are what score prints.
type scores struct {
	metric.Result
	Confidence *metric.Both[metric.Interval] `json:"confidence,omitempty"`
	Baseline   *scores                       `json:"baseline,omitempty"`
	P          *metric.Both[float64]         `json:"p,omitempty"`
}

func resampleScores(ctx context.Context, opts metric.Options, seed uint64, hyps metric.Text, refs []metric.Text) (scores, *metric.System, error) {
	system, err := metric.Gather(ctx, opts, seed, hyps, refs...)
	if err != nil {
		return scores{}, nil, err
	}
	return scores{Result: system.Result, Confidence: new(system.Interval())}, system, nil
}

// compareScores reads the baseline first, so that a fault in it is found before standard input is waited for.
func compareScores(ctx context.Context, opts metric.Options, seed uint64, hyps, baseline metric.Text, refs []metric.Text) (scores, error) {
	before, other, err := resampleScores(ctx, opts, seed, baseline, refs)
	if err != nil {
		return scores{}, err
	}
	s, system, err := resampleScores(ctx, opts, seed, hyps, refs)
	if err != nil {
		return scores{}, err
	}
	p, err := system.Paired(other)
	s.Baseline, s.P = &before, &p
	return s, err
}

func (s *scores) format() metric.Both[string] {
	bleu, chrf := fmt.Sprintf("%6.2f", s.BLEU), fmt.Sprintf("%6.2f", s.ChrF)
	if c := s.Confidence; c != nil {
		bleu += fmt.Sprintf(" ± %.2f", c.BLEU.Margin)
		chrf += fmt.Sprintf(" ± %.2f", c.ChrF.Margin)
	}
	if s.Baseline != nil {
		const layout = "  baseline %s  p = %.4f"
		baseline := s.Baseline.format()
		bleu += fmt.Sprintf(layout, baseline.BLEU, s.P.BLEU)
		chrf += fmt.Sprintf(layout, baseline.ChrF, s.P.ChrF)
	}
	return metric.Both[string]{BLEU: bleu, ChrF: chrf}
}
