package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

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
	mappedSource      = "src" // .vec, or .npy with a word list
	mappedTarget      = "tgt"
	mappingFile       = "mapping.npy"
	targetMappingFile = "target_mapping.npy"
	mappedSeed        = "seed.tsv"
)

func init() { register(newMap) }

func newMap() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "map SRC TGT --out DIR",
		Short: "Map one language's word vectors onto another's",
		Long: "Map one language's word vectors onto another's.\n\n" +
			"SRC and TGT are .vec text, word2vec or fastText binary, or .npy, with the most frequent words first.\n" +
			"DIR gets both in one space, as src.vec and tgt.vec, the matrix as mapping.npy and any seed as seed.tsv.\n" +
			"'godali csls DIR' then draws the lexicon.",
		Example: "  godali map de.vec en.vec --seed-lexicon seed.tsv --out mapped\n  godali map de.vec en.vec --method self-learning --max-vocab 200000 --out unseeded",
		Args:    cobra.ExactArgs(2),
	}
	o := lexind.MapOptions{Overwrite: true}
	flags := cmd.Flags()
	seedPath := flags.String("seed-lexicon", "", meaning("seed-lexicon", "(default: for procrustes the words that are spelled alike, else none)"))
	flags.StringVar((*string)(&o.Method), "method", string(lexind.Procrustes), meaning("method", "procrustes, adversarial or self-learning"))
	refinements := flags.Uint16("refinements", lexind.DefaultRefinements, "`rounds` of refinement after procrustes or adversarial")
	addCount(cmd, &o.Attempts, "attempts", fmt.Sprintf("`number` of fresh starts of a method without a seed (default %d)", lexind.DefaultAttempts))
	format := flags.String("format", "vec", meaning("format", "vec, or npy with word lists, which is much quicker"))
	var dir string
	addOutFolder(cmd, &dir, "")
	maxVocab, text, device, randomSeed := addMaxVocab(cmd), addText(cmd), addDevice(cmd), addSeed(cmd)
	markRequired(cmd, "out")
	cmd.RunE = func(cmd *cobra.Command, paths []string) (err error) {
		ctx, seeded := cmd.Context(), flags.Changed("seed-lexicon")
		if o.RandomSeed = *randomSeed; flags.Changed("refinements") {
			o.Refinements = cmp.Or(int(*refinements), lexind.NoRefinement)
		}
		if seeded {
			if o.Seed, err = readDictionary(ctx, *text, *seedPath); err != nil {
				return err
			}
		} else if *text != (corpus.Options{}) {
			return fault.Input("--encoding and --skip-invalid apply only to --seed-lexicon")
		}
		if err := o.Check(); err != nil {
			return err
		}
		if *format != "vec" && *format != "npy" {
			return fault.Input("unknown format %q: use vec or npy", *format)
		}
		if err := checkMappingFolder(dir, "."+*format, o, paths); err != nil {
			return err
		}
		dev, err := device.open()
		if err != nil {
			return err
		}
		defer dev.Close()
		source, target, err := readSpaces(ctx, paths, *maxVocab)
		if err != nil {
			return err
		}
		if !seeded && o.Method == lexind.Procrustes {
			if o.Seed = lexind.IdenticalWords(source, target); len(o.Seed) == 0 {
				return fault.Input("%s and %s have no word in common: give --seed-lexicon, or use --method self-learning", paths[0], paths[1])
			}
			progress.Logf(ctx, "no --seed-lexicon: using the words that are spelled alike")
		}
		mapping, err := lexind.Map(ctx, dev, source, target, o)
		if err != nil {
			return err
		}
		return writeMapping(dir, "."+*format, mapping, o.Seed)
	}
	return cmd
}

// checkMappingFolder reports, before the work, what would stop writeMapping or make it replace an input.
func checkMappingFolder(dir, extension string, o lexind.MapOptions, inputs []string) error {
	names := []string{mappingFile}
	for _, name := range []string{mappedSource + extension, mappedTarget + extension} {
		names = append(names, name, vectors.WordsPath(name))
		for _, path := range inputs {
			input, _ := os.Stat(path)
			if output, _ := os.Stat(filepath.Join(dir, name)); os.SameFile(input, output) {
				return fault.Input("%s is an input, and this run would replace it; choose another --out", path)
			}
		}
	}
	if o.Method == lexind.SelfLearning {
		names = append(names, targetMappingFile)
	}
	if o.Seed != nil || o.Method == lexind.Procrustes {
		names = append(names, mappedSeed)
	}
	return atomicfile.CheckDir(dir, names...)
}

func writeMapping(dir, extension string, m *lexind.Mapping, seed lexind.Lexicon) error {
	matrix := func(values []float32) func(io.Writer) error {
		return func(w io.Writer) error { return vectors.WriteNPY(w, m.Source.Dim, m.Source.Dim, values) }
	}
	files := map[string]func(io.Writer) error{mappingFile: matrix(m.W)}
	if m.TargetW != nil {
		files[targetMappingFile] = matrix(m.TargetW)
	}
	if seed != nil {
		files[mappedSeed] = seed.WriteTSV
	}
	return atomicfile.WriteDir(dir, func(tmp string) error {
		for name, write := range files {
			if err := atomicfile.Write(filepath.Join(tmp, name), write); err != nil {
				return err
			}
		}
		return cmp.Or(m.Source.Save(filepath.Join(tmp, mappedSource+extension)), m.Target.Save(filepath.Join(tmp, mappedTarget+extension)))
	})
}

// mappedFiles are the source and target vectors in a folder that map wrote.
func mappedFiles(dir string) []string {
	extension := ".vec"
	if _, err := os.Stat(filepath.Join(dir, mappedSource+".npy")); err == nil {
		extension = ".npy"
	}
	return []string{filepath.Join(dir, mappedSource+extension), filepath.Join(dir, mappedTarget+extension)}
}

// addMaxVocab adds --max-vocab, which is 0 where it is not given.
func addMaxVocab(cmd *cobra.Command) *int {
	var words int
	addCount(cmd, &words, "max-vocab", meaning("max-vocab", "the first of each file (default: all)"))
	return &words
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
