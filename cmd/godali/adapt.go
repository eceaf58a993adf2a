package main

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/godali/godali/adapt"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

func init() { register(newAdapt) }

// addLexiconFlags adds the flags that adapt and lexicon share.
func addLexiconFlags(cmd *cobra.Command, o *adapt.Options) {
	cmd.Flags().StringVar(&o.Glossary, "glossary", "", "`FILE` of source and target terms that win over the lexicon; they keep their case and may be phrases")
	cmd.Flags().BoolVar(&o.Tokenized, "tokenized", false, "text in a script without spaces, such as Chinese, already has them between its words")
	addCount(cmd, &o.VectorDim, "vector-dim", "`number` of dimensions of the word vectors (default: that of 'godali embed')")
	addCount(cmd, &o.VectorEpochs, "vector-epochs", "`number` of passes that train the word vectors (default: likewise)")
}

func newAdapt() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adapt",
		Short: "Adapt a model to a domain, given monolingual text or sentence pairs of the domain",
		Long: "Adapt a model to a domain, given monolingual text or sentence pairs of the domain.\n\n" +
			"Methods for monolingual text: copy, dali, dali-s, dali-u, bt, tagged-bt, iterated-bt and phrase-bt.\n" +
			"For --in-domain: fine-tune, mixed, multi-domain, multi-domain-untagged, in-domain and dali-oracle.\n" +
			"They can be joined, as in dali+bt or multi-domain+fine-tune; unadapted only scores the base model.\n\n" +
			"A CORPUS is a prefix (data/train finds train.de and train.en, plain, .gz or .zst), two paths\n" +
			"joined by a comma, or one TSV or TMX file. The two files of a PREFIX are unrelated texts.\n" +
			"Running the command again skips the stages that are done.",
		Example: "  godali adapt --langs de-en --train general/train --dev general/dev \\\n" +
			"      --mono medical/mono --test medical/test --out runs/medical",
		Args: cobra.NoArgs,
	}
	var o adapt.Options
	f := cmd.Flags()
	f.StringVar(&o.Train, "train", "", "out-of-domain `CORPUS` (default with --base: its own translations of the source text)")
	f.StringVar(&o.Dev, "dev", "", "out-of-domain `CORPUS` that validates the base model, and is scored before and after")
	f.StringVar(&o.Base, "base", "", "`MODEL` folder to adapt, instead of training one")
	f.StringVar(&o.Mono, "mono", "", "`PREFIX` of the domain's monolingual text")
	f.StringArrayVar(&o.ExtraMono, "extra-mono", nil, "`PREFIX` of more text for subwords and word vectors (repeatable)")
	f.StringArrayVar(&o.InDomain, "in-domain", nil, "`[NAME=]CORPUS` of the domain's sentence pairs; more domains may follow for mixed and multi-domain")
	f.StringArrayVar(&o.InDomainDev, "in-domain-dev", nil, "`[NAME=]CORPUS` that picks the weights (default: a tenth of --in-domain, at most 1,000 pairs)")
	f.StringVar(&o.Reverse, "reverse", "", "`MODEL` folder that back-translates, instead of training one")
	f.StringArrayVar(&o.Tests, "test", nil, "`CORPUS` to score before and after (repeatable)")
	f.StringVar(&o.Lexicon, "lexicon", "", "`FILE` of source and target words to use, instead of inducing a lexicon")
	addLexiconFlags(cmd, &o)
	f.StringVar(&o.Method, "method", "", "`NAME` of the method, or several joined by + (default: the best that the inputs allow)")
	f.IntVar(&o.Rounds, "rounds", 0, "back-translations that iterated-bt makes (default 2)")
	f.Float64Var(&o.MixRatio, "mix-ratio", 0, "out-of-domain pairs for each other pair in fine-tuning (default 1, and none for fine-tune alone)")
	f.Float64Var(&o.LexiconShare, "lexicon-share", 0, "use only this random `share` of the lexicon (default 1)")
	f.IntVar(&o.TrainSize, "train-size", 0, "use only this many pairs of --train")
	f.IntVar(&o.InDomainSize, "in-domain-size", 0, "use only this many pairs of the first --in-domain")
	f.IntVar(&o.MonoSize, "mono-size", 0, "make pseudo pairs of only this many lines of --mono")
	f.StringVar(&o.Preset, "preset", "", "`NAME` of the model's size and training recipe, as in 'godali train' (default small)")
	f.Int64Var(&o.TrainTokens, "train-tokens", 0, "target subwords to train a new model on (default: the preset's)")
	f.Int64Var(&o.TuneTokens, "tune-tokens", 0, "target subwords to fine-tune on (default: the preset's)")
	f.IntVar(&o.VocabSize, "vocab-size", 0, "number of subwords (default: the preset's)")
	f.IntVar(&o.Beam, "beam", gonmt.DefaultBeam, "beam width for the scored translations")
	f.StringVar(&o.Until, "until", "", "stop after this `stage`: lexicon or pseudo")
	f.StringVar(&o.Out, "out", "", "`DIR` for the results and the cached stages")
	f.StringVar(&o.Stages, "stages", "", "`DIR` of cached stages to share with other runs (default: stages in --out)")
	langs, text, device, seed, asJSON := addLangs(cmd, true), addText(cmd), addDevice(cmd), addSeed(cmd), addJSON(cmd)
	markRequired(cmd, "out")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuseEmpty(cmd); err != nil {
			return err
		}
		o.Langs, o.Encoding, o.SkipInvalid, o.Seed = *langs, text.Encoding, text.SkipInvalid, *seed
		dev, err := device.open()
		if err != nil {
			return err
		}
		defer dev.Close()
		report, err := adapt.Run(cmd.Context(), dev, o)
		if err != nil {
			return err
		}
		progress.Logf(cmd.Context(), "the results are in %s; see %s", o.Out, filepath.Join(o.Out, "report.html"))
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), report)
		}
		_, err = io.WriteString(cmd.OutOrStdout(), formatScores(report))
		return err
	}
	return cmd
}

// refuseEmpty refuses a flag given as "" or 0, which the library would take to mean its default.
// An unset shell variable after --base would otherwise start hours of training.
func refuseEmpty(cmd *cobra.Command) (err error) {
	cmd.Flags().Visit(func(f *pflag.Flag) {
		switch kind, value := f.Value.Type(), f.Value.String(); {
		case kind == "string" && value == "":
			err = fault.Input("--%s is empty", f.Name)
		case (strings.HasPrefix(kind, "int") || kind == "float64") && value == "0":
			err = fault.Input("--%s must be above 0", f.Name)
		}
	})
	return err
}

func formatScores(report *adapt.Report) string {
	var b strings.Builder
	show := func(r adapt.Result, kind string) {
		fmt.Fprintf(&b, "%s (%s): %d sentences, of which %d occur exactly and %d nearly in the text learnt from\n",
			r.Corpus, kind, r.Sentences, r.Overlap.Exact, r.Overlap.Near)
		fmt.Fprintf(&b, "            BLEU  lower-cased    chrF\n")
		if r.Before.Translations != "" {
			fmt.Fprintf(&b, "  before  %6.2f  %11.2f  %6.2f\n", r.Before.BLEU, r.Before.LowerBLEU, r.Before.ChrF)
		}
		fmt.Fprintf(&b, "  after   %6.2f  %11.2f  %6.2f\n", r.After.BLEU, r.After.LowerBLEU, r.After.ChrF)
	}
	var signatures map[string]string
	if report.Dev != nil {
		show(*report.Dev, "out of domain")
		signatures = report.Dev.After.Signatures
	}
	for _, test := range report.Tests {
		show(test, "test")
		signatures = test.After.Signatures
	}
	if signatures != nil {
		fmt.Fprintf(&b, "BLEU: %s\nchrF: %s\n", signatures["bleu"], signatures["chrf"])
	}
	return b.String()
}
