package main

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/native"
)

func init() { register(newCSLS) }

func newCSLS() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "csls {SRC TGT | DIR}",
		Short: "Pair the words of two mapped sets of vectors by exact CSLS",
		Long: "Pair the words of two mapped sets of vectors by exact CSLS.\n\n" +
			"DIR is a folder that 'godali map' wrote. The output is source<TAB>target<TAB>score.",
		Example: "  godali csls mapped --out lexicon.tsv\n  godali csls mapped/src.vec mapped/tgt.vec --direction forward --top 5\n" +
			"  for r in 1 2; do for i in 1 2 3; do godali csls mapped --shards parts --shard $i/3 --round $r; done; done\n" +
			"  godali csls mapped --shards parts --out lexicon.tsv",
		Args: cobra.RangeArgs(1, 2),
	}
	var o lexind.CSLSOptions
	addCount(cmd, &o.K, "k", fmt.Sprintf("`number` of neighbours in a word's mean similarity (default %d)", lexind.DefaultK))
	addCount(cmd, &o.Top, "top", "`number` of translations for each word (default 1)")
	cmd.Flags().StringVar((*string)(&o.Direction), "direction", string(lexind.Mutual), "`which` pairs to keep: forward (each source word's best), backward (each target word's) or mutual (both)")
	wordsPath := cmd.Flags().String("words", "", "`file` of the only words to translate, the first of each line; target words if the direction is backward")
	text := addText(cmd)
	maxVocab, device, out := addMaxVocab(cmd), addDevice(cmd), addOut(cmd, toStdout)
	shards := addShards(cmd)
	round := cmd.Flags().Int("round", 0, "`number` of the shard's round: run every shard with 1, and then every shard with 2")
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		part := lexind.Shard{Dir: shards.Dir, Index: shards.Index, Count: shards.Count, Round: *round}
		if shards.making() {
			err = part.Check()
		} else if cmd.Flags().Changed("round") {
			err = fault.Input("--round applies only to --shard")
		}
		if err := cmp.Or(o.Check(), shards.check(cmd), err); err != nil {
			return err
		}
		if cmd.Flags().Changed("words") {
			o.Words = []string{}
			for line, err := range corpus.ReadLines(cmd.Context(), *text, *wordsPath) {
				if err != nil {
					return err
				}
				if fields := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' }); len(fields) > 0 {
					o.Words = append(o.Words, fields[0])
				}
			}
		} else if *text != (corpus.Options{}) {
			return fault.Input("--encoding and --skip-invalid apply only to --words")
		}
		if len(paths) == 1 {
			if info, err := os.Stat(paths[0]); err != nil || !info.IsDir() {
				return fault.Input("%s is not a folder: give two files of vectors, or the folder that 'godali map' wrote", paths[0])
			}
			paths = mappedFiles(paths[0])
		}
		var dev *native.Device
		if !shards.merging() {
			if dev, err = device.open(); err != nil {
				return err
			}
			defer dev.Close()
		}
		source, target, err := readSpaces(cmd.Context(), paths, *maxVocab)
		if err != nil {
			return err
		}
		var lexicon lexind.Lexicon
		switch {
		case shards.making():
			return lexind.CSLSShard(cmd.Context(), dev, source, target, o, part)
		case shards.merging():
			lexicon, err = lexind.MergeCSLS(cmd.Context(), source, target, o, shards.Dir)
		default:
			lexicon, err = lexind.CSLS(cmd.Context(), dev, source, target, o)
		}
		if err != nil {
			return err
		}
		return out.write(lexicon.WriteTSV)
	}
	return cmd
}
