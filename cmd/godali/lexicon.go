package main

import (
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/godali/godali/adapt"
	"github.com/godali/godali/internal/fault"
)

func init() { register(newLexicon) }

func newLexicon() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lexicon --langs PAIR --train CORPUS --mono PREFIX... --out FILE",
		Short: "Induce a lexicon from general sentence pairs and monolingual text",
		Long: "Induce a lexicon from general sentence pairs and monolingual text.\n\n" +
			"The output is source<TAB>target<TAB>score. It is what 'godali adapt --until lexicon' gives,\n" +
			"which also keeps the stages, and so can carry on after a stop.\n" +
			"For a lexicon from two files of word vectors, see 'godali map' and 'godali csls'.\n\n" + corpusHelp,
		Example: "  godali lexicon --langs de-en --train general/train --mono medical/mono --out lexicon.tsv",
	}
	o, flags := adapt.Options{Until: "lexicon"}, cmd.Flags()
	flags.StringVar(&o.Train, "train", "", meaning("train", "it is out of domain"))
	mono := flags.StringArray("mono", nil, meaning("mono", "the first needs both languages (repeatable)"))
	addLexiconFlags(cmd, &o)
	flags.StringVar(&o.Method, "method", "dali", meaning("method", "dali, dali-s or dali-u"))
	langs, text, device, seed, out := addLangs(cmd, true), addText(cmd), addDevice(cmd), addSeed(cmd), addOut(cmd, "")
	markRequired(cmd, "train", "mono", "out")
	cmd.RunE = func(cmd *cobra.Command, morePrefixes []string) error {
		if !slices.Contains([]string{"dali", "dali-s", "dali-u"}, o.Method) {
			return fault.Input("unknown method %q: use dali, dali-s or dali-u", o.Method)
		}
		if err := refuseEmpty(cmd); err != nil {
			return err
		}
		prefixes := slices.Concat(*mono, morePrefixes)
		o.Mono, o.ExtraMono = prefixes[0], prefixes[1:]
		o.Langs, o.Encoding, o.SkipInvalid, o.Seed = *langs, text.Encoding, text.SkipInvalid, *seed
		dev, err := device.open()
		if err != nil {
			return err
		}
		defer dev.Close()
		if o.Out, err = os.MkdirTemp("", "godali-lexicon-"); err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(o.Out) }()
		if _, err := adapt.Run(cmd.Context(), dev, o); err != nil {
			return err
		}
		lexicon, err := os.ReadFile(filepath.Join(o.Out, "lexicon.tsv"))
		if err != nil {
			return err
		}
		return out.write(func(w io.Writer) error {
			_, err := w.Write(lexicon)
			return err
		})
	}
	return cmd
}
