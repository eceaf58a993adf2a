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
	cmd.Flags().StringVar(&o.Glossary, "glossary", "", meaning("glossary", "they win over the lexicon"))
	addTokenized(cmd, &o.Tokenized, "")
	addCount(cmd, &o.VectorDim, "vector-dim", "`number` of dimensions of the word vectors (default: that of 'godali embed')")
	addCount(cmd, &o.VectorEpochs, "vector-epochs", "`number` of passes that train the word vectors (default: that of 'godali embed')")
}

func newAdapt() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "adapt",
		Short: "Adapt a model to a domain, given monolingual text or sentence pairs of the domain",
		Long: "Adapt a model to a domain, given monolingual text or sentence pairs of the domain.\n\n" +
			"Methods for monolingual text: copy, dali, dali-s, dali-u, bt, tagged-bt, iterated-bt and phrase-bt.\n" +
			"For --in-domain: fine-tune, mixed, multi-domain, multi-domain-untagged, in-domain and dali-oracle.\n" +
			"They can be joined, as in dali+bt or multi-domain+fine-tune; unadapted only scores the base model.\n\n" +
			corpusHelp + " The two files of --mono are unrelated texts.\n" +
			"Running the command again skips the stages that are done.",
		Example: "  godali adapt --langs de-en --train general/train --dev general/dev \\\n" +
			"      --mono medical/mono --test medical/test --out runs/medical\n" +
			"  godali adapt --langs de-en --base model --in-domain medical/train --out runs/tuned",
		Args: cobra.NoArgs,
	}
	var o adapt.Options
	f := cmd.Flags()
	f.StringVar(&o.Train, "train", "", meaning("train", "it is out of domain (default with --base: its own translations of the source text)"))
	f.StringVar(&o.Dev, "dev", "", meaning("dev", "it is out of domain, serves the base model, and is scored before and after"))
	f.StringVar(&o.Base, "base", "", meaning("base", ""))
	f.StringVar(&o.Mono, "mono", "", meaning("mono", ""))
	f.StringArrayVar(&o.ExtraMono, "extra-mono", nil, "`prefix` of more text, of any domain, for subwords and the lexicon (repeatable)")
	f.StringArrayVar(&o.InDomain, "in-domain", nil, meaning("in-domain", "NAME= before it names the domain (repeatable for mixed and multi-domain)"))
	f.StringArrayVar(&o.InDomainDev, "in-domain-dev", nil, "`corpus` that picks the weights, for the first domain or after NAME= (default: a tenth of --in-domain, at most 1,000 pairs)")
	f.StringVar(&o.Reverse, "reverse", "", "`model` folder that back-translates, instead of training one")
	f.StringArrayVar(&o.Tests, "test", nil, meaning("test", "it is scored before and after (repeatable)"))
	f.StringVar(&o.Lexicon, "lexicon", "", meaning("lexicon", "it replaces the induced one"))
	addLexiconFlags(cmd, &o)
	f.StringVar(&o.Method, "method", "", meaning("method", "several may be joined by + (default: the best that the inputs allow)"))
	f.IntVar(&o.Rounds, "rounds", 0, "`number` of back-translations that iterated-bt makes (default 2)")
	f.Float64Var(&o.MixRatio, "mix-ratio", 0, "`number` of out-of-domain pairs for each other pair in fine-tuning (default 1, and none for fine-tune alone)")
	f.Float64Var(&o.LexiconShare, "lexicon-share", 0, "use only this random `share` of the lexicon (default 1)")
	f.IntVar(&o.TrainSize, "train-size", 0, "`number` of pairs of --train to use (default: all)")
	f.IntVar(&o.InDomainSize, "in-domain-size", 0, "`number` of pairs of the first --in-domain to use (default: all)")
	f.IntVar(&o.MonoSize, "mono-size", 0, "`number` of lines of --mono to make pseudo pairs of (default: all)")
	f.StringVar(&o.Preset, "preset", "", meaning("preset", "'godali train --help' lists them (default small)"))
	f.Int64Var(&o.TrainTokens, "train-tokens", 0, meaning("train-tokens", "this is for a new model (default: the preset's)"))
	f.Int64Var(&o.TuneTokens, "tune-tokens", 0, "`number` of target subwords to fine-tune on (default: the preset's)")
	f.IntVar(&o.VocabSize, "vocab-size", 0, meaning("vocab-size", "(default: the preset's)"))
	f.IntVar(&o.Beam, "beam", gonmt.DefaultBeam, meaning("beam", "it is used for the scores"))
	f.StringVar(&o.Until, "until", "", "stop after this `stage`: lexicon or pseudo")
	addOutFolder(cmd, &o.Out, "it gets the results and the cached stages")
	f.StringVar(&o.Stages, "stages", "", meaning("stages", ""))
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
