package main

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/vectors"
)

// The files of a mapping's folder.
const (
	mappedSource = "src.vec"
	mappedTarget = "tgt.vec"
	mappingFile  = "mapping.npy"
)

func init() { register(newMap) }

func newMap() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "map SRC TGT --out DIR",
		Short: "Map one language's word vectors onto another's",
		Long: "Map one language's word vectors onto another's.\n\n" +
			"DIR gets both in one space, as src.vec and tgt.vec, and the orthogonal matrix as mapping.npy.",
		Example: "  godali map de.vec en.vec --seed-lexicon seed.tsv --out mapped",
		Args:    cobra.ExactArgs(2),
	}
	flags := cmd.Flags()
	seedPath := flags.String("seed-lexicon", "", "`file` of known translations (default: the words that are spelled alike)")
	method := flags.String("method", "procrustes", "`name` of the method: procrustes")
	dir := flags.String("out", "", "`folder` to write")
	maxVocab, text, device := addMaxVocab(cmd), addText(cmd), addDevice(cmd)
	markRequired(cmd, "out")
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		ctx, seeded := cmd.Context(), flags.Changed("seed-lexicon")
		switch {
		case *method != "procrustes":
			return fault.Input("unknown method %q: use procrustes", *method)
		case !seeded && *text != corpus.Options{}:
			return fault.Input("--encoding and --skip-invalid apply only to --seed-lexicon")
		}
		if err := atomicfile.CheckDir(*dir, mappedSource, mappedTarget, mappingFile); err != nil {
			return err
		}
		dev, err := device.open()
		if err != nil {
			return err
		}
		defer dev.Close()
		var seed lexind.Lexicon
		if seeded {
			if seed, err = lexind.ReadLexicon(ctx, *seedPath, corpus.ReadLines(ctx, *text, *seedPath)); err != nil {
				return err
			}
		}
		source, target, err := readSpaces(ctx, paths, *maxVocab)
		if err != nil {
			return err
		}
		if !seeded {
			if seed = lexind.IdenticalWords(source, target); len(seed) == 0 {
				return fault.Input("%s and %s have no word in common: give --seed-lexicon", paths[0], paths[1])
			}
			progress.Logf(ctx, "no --seed-lexicon: using the words that are spelled alike")
		}
		mapping, err := lexind.Map(ctx, dev, source, target, seed)
		if err != nil {
			return err
		}
		return writeMapping(*dir, mapping)
	}
	return cmd
}

func writeMapping(dir string, m *lexind.Mapping) error {
	matrix := func(w io.Writer) error { return vectors.WriteNPY(w, m.Source.Dim, m.Source.Dim, m.W) }
	return atomicfile.WriteDir(dir, func(tmp string) error {
		return cmp.Or(
			atomicfile.Write(filepath.Join(tmp, mappedSource), m.Source.WriteVec),
			atomicfile.Write(filepath.Join(tmp, mappedTarget), m.Target.WriteVec),
			atomicfile.Write(filepath.Join(tmp, mappingFile), matrix))
	})
}

// addMaxVocab adds --max-vocab, which is 0 where it is not given.
func addMaxVocab(cmd *cobra.Command) *int {
	var words int
	addCount(cmd, &words, "max-vocab", "read only this `number` of words from each file (default: all)")
	return &words
}

// addCount adds a flag that refuses numbers below 1.
func addCount(cmd *cobra.Command, count *int, name, usage string) {
	cmd.Flags().Func(name, usage, func(s string) (err error) {
		if *count, err = strconv.Atoi(s); err != nil || *count < 1 {
			return errors.New("give a whole number from 1 up")
		}
		return nil
	})
}

// readSpaces reads a source and a target file. It looks at the first row of both before it loads either.
func readSpaces(ctx context.Context, paths []string, maxWords int) (source, target *vectors.Vectors, err error) {
	read := func(words int) error {
		if source, err = vectors.Read(ctx, paths[0], words); err != nil {
			return err
		}
		if target, err = vectors.Read(ctx, paths[1], words); err != nil {
			return err
		}
		if source.Dim != target.Dim {
			return fault.Input("%s has %d dimensions and %s has %d", paths[0], source.Dim, paths[1], target.Dim)
		}
		return nil
	}
	if !corpus.IsPipe(paths[0]) && !corpus.IsPipe(paths[1]) {
		if err := read(1); err != nil {
			return nil, nil, err
		}
	}
	err = read(maxWords)
	return source, target, err
}
