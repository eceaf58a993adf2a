package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/internal/shard"
)

// pipePause is how long a pipe may be silent before the lines read so far are answered.
const pipePause = 20 * time.Millisecond

func init() { register(newTranslate) }

func newTranslate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "translate MODEL...",
		Short: "Translate standard input, line by line, with a model or an ensemble",
		Example: `  godali translate model < leaflet.de > leaflet.en
  godali translate model --precision int8 --glossary terms.tsv < leaflet.de
  godali translate model tuned --n-best 5 < leaflet.de > lists.jsonl
  for i in 1 2 3; do godali translate model --shards parts --shard $i/3 < big.de; done
  godali translate model --shards parts --out big.en < big.de`,
		Args: cobra.MinimumNArgs(1),
	}
	f := cmd.Flags()
	var o gonmt.TranslateOptions
	f.IntVar(&o.Beam, "beam", 0, meaning("beam", "(default: the model's own, or 5)"))
	f.IntVar(&o.NBest, "n-best", 0, "write this `number` of translations of each line, with scores, as JSON lines")
	penalty := f.Float64("length-penalty", 1, "rank by log probability over length to this `power`")
	f.Float64Var(&o.LengthCap, "length-cap", 0, meaning("length-cap", "(default: the model's own)"))
	f.IntVar(&o.Batch, "batch-sentences", 0, meaning("batch-sentences", "(default: what suits the device)"))
	f.IntVar(&o.Window, "window-lines", 0, "`lines` to read before answering them (default: 2048, or fewer if the input pauses)")
	f.StringVar(&o.Domain, "domain", "", meaning("domain", "(default: the model's own)"))
	glossary := f.String("glossary", "", meaning("glossary", "a line with a source term gets its target term"))
	lexicon := f.String("lexicon", "", meaning("lexicon", "for the words that a phrase-based model does not know"))
	var load engine.LoadOptions
	f.StringVar(&load.Precision, "precision", "auto", meaning("precision", "a CPU also has int8, which is faster still"))
	asJSON := f.Bool("json", false, meaning("json", "each line gets an object with scores, as with --n-best"))
	text, device := addText(cmd), addDevice(cmd)
	out := addOut(cmd, toStdout)
	shards := addShards(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		ctx := cmd.Context()
		if f.Changed("length-penalty") {
			o.LengthPenalty = penalty
		}
		if err := cmp.Or(refuseZero(cmd, "beam", "n-best", "length-cap", "batch-sentences", "window-lines"), o.Check(), shards.check(cmd)); err != nil {
			return err
		}
		if f.Changed("glossary") {
			if o.Glossary, err = readTerms(ctx, *text, "glossary", *glossary); err != nil {
				return err
			}
		}
		if f.Changed("lexicon") {
			if load.Lexicon, err = readTerms(ctx, *text, "lexicon", *lexicon); err != nil {
				return err
			}
		}
		*asJSON = *asJSON || o.NBest > 0
		job := shard.LineJob{Text: corpus.ReadLines(ctx, *text, "-"), Window: cmp.Or(o.Window, gonmt.DefaultWindow)}
		if shards.Dir != "" {
			if job.Settings, err = translationSettings(cmd, args, o, load); err != nil {
				return err
			}
		}
		if shards.merging() {
			return out.write(func(w io.Writer) error { return job.Merge(ctx, shards.Dir, w) })
		}
		d, err := device.openFor(engine.NeuralModel(args[0]))
		if err != nil {
			return err
		}
		defer d.Close()
		model, err := engine.Load(d, load, args...)
		if err != nil {
			return err
		}
		defer model.Close()
		if shards.making() {
			for _, err := range model.Search(ctx, seq.Of[string](), o) {
				return err // of the options, before the folder is bound to them
			}
			return job.Run(ctx, shards.Task, d.Info().Arithmetic(), func(lines corpus.Lines, number func(int) int) iter.Seq2[[]byte, error] {
				return printed(model.Search(ctx, lines, o), number, *asJSON)
			})
		}
		if o.Window == 0 && !isRegularFile(cmd.InOrStdin()) {
			o.Pause = pipePause
		}
		if isTerminal(cmd.InOrStdin()) || out.path == "" && isTerminal(cmd.OutOrStdout()) {
			ctx = progress.With(ctx, io.Discard) // a bar would draw over the text
		}
		task := progress.Start(ctx, "translate", 0, "lines")
		defer task.Done()
		return out.write(func(w io.Writer) error {
			for line, err := range printed(model.Search(ctx, job.Text, o), func(i int) int { return i + 1 }, *asJSON) {
				if err == nil {
					_, err = w.Write(line)
				}
				if err != nil {
					return err
				}
				task.Add(1)
			}
			return nil
		})
	}
	return cmd
}

// refuseZero checks flags whose 0 stands for their absence.
func refuseZero(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "0" {
			return fault.Input("--%s must be above 0", name)
		}
	}
	return nil
}

func readTerms(ctx context.Context, text corpus.Options, flag, path string) (terms [][2]string, err error) {
	if path == "-" {
		return nil, fault.Input("--%s needs a file: standard input holds the text to translate", flag)
	}
	entries, err := readDictionary(ctx, text, path)
	return entries.Pairs(), err
}

// translationSettings are all that decides the output, but for the text.
func translationSettings(cmd *cobra.Command, models []string, o gonmt.TranslateOptions, load engine.LoadOptions) (shard.Settings, error) {
	var hashes []string
	for _, dir := range models {
		if _, err := engine.ReadConfig(dir); err != nil {
			return nil, err
		}
		hash, err := atomicfile.Hash(dir)
		if err != nil {
			return nil, err
		}
		hashes = append(hashes, hash)
	}
	settings := shard.Settings{
		"command": "translate", "model files": shard.Digest(hashes), "--glossary": shard.Digest(o.Glossary), "--lexicon": shard.Digest(load.Lexicon),
	}
	for _, name := range []string{"beam", "n-best", "length-penalty", "length-cap", "batch-sentences", "domain", "precision", "json"} {
		settings["--"+name] = cmd.Flag(name).Value.String()
	}
	return settings, nil
}

// printed yields each line's output, which lasts until the next. number gives the line of the list with an index.
func printed(lists iter.Seq2[[]gonmt.Translation, error], number func(int) int, asJSON bool) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var text bytes.Buffer
		i := 0
		for list, err := range lists {
			if text.Reset(); err == nil {
				err = printTranslations(&text, number(i), list, asJSON)
			}
			if i++; !yield(text.Bytes(), err) {
				return
			}
		}
	}
}

func printTranslations(w io.Writer, line int, list []gonmt.Translation, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Fprintln(w, list[0].Text)
		return err
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(struct {
		Line         int                 `json:"line"`
		Translations []gonmt.Translation `json:"translations"`
	}{line, list})
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func isRegularFile(stream any) bool {
	file, ok := stream.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode().IsRegular()
}
