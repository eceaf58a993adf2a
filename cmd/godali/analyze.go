package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind"
)

func init() {
	register(func() *cobra.Command {
		cmd := &cobra.Command{
			Use:     "analyze",
			Short:   "Measure corpora, lexicons and translations",
			Long:    "Measure corpora, lexicons and translations.\n\n" + corpusHelp,
			Example: "  godali analyze oov --langs de-en general/train medical/train",
		}
		cmd.AddCommand(newAnalyzeLexicon(), newAnalyzeHits(), newAnalyzeCoverage(), newAnalyzeOverlap(), newAnalyzeOOV(),
			newAnalyzeShift(), newAnalyzeLexiconOverlap(), newAnalyzeTestOverlap(), newAnalyzeSplit())
		return cmd
	})
}

func newAnalyzeLexicon() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "lexicon {DIR | LEXICON} --gold FILE",
		Short: "Score a mapping or a lexicon against a gold dictionary",
		Long: "Score a mapping or a lexicon against a gold dictionary.\n\n" +
			"DIR is a folder that 'godali map' wrote; its words are translated by forward CSLS, as in MUSE.\n" +
			"P@1, P@5 and P@10 count the covered words, and accuracy counts all.",
		Example: "  godali analyze lexicon mapped --gold gold.txt --max-vocab 200000\n  godali analyze lexicon lexicon.tsv --gold gold.txt",
		Args:    cobra.ExactArgs(1),
	}
	flags := cmd.Flags()
	goldPath := flags.String("gold", "", meaning("gold", ""))
	seedPath := flags.String("seed-lexicon", "", meaning("seed-lexicon", "its gold words are counted (default: that of DIR)"))
	maxVocab, text, device, asJSON := addMaxVocab(cmd), addText(cmd), addDevice(cmd), addJSON(cmd)
	markRequired(cmd, "gold")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, path := cmd.Context(), args[0]
		info, err := os.Stat(path)
		isFolder := err == nil && info.IsDir()
		if !isFolder && (flags.Changed("max-vocab") || flags.Changed("device")) {
			return fault.Input("%s is not a folder, and --max-vocab and --device apply only to one that 'godali map' wrote", path)
		}
		gold, err := readDictionary(ctx, *text, *goldPath)
		if err != nil {
			return err
		}
		var seed lexind.Lexicon
		if flags.Changed("seed-lexicon") {
			seed, err = readDictionary(ctx, *text, *seedPath)
		} else if isFolder {
			seed, err = readMappingSeed(ctx, path)
		}
		if err != nil {
			return err
		}
		var result lexind.Evaluation
		if isFolder {
			result, err = evaluateMapping(ctx, device, path, *maxVocab, gold, seed)
		} else {
			result, err = evaluateLexicon(ctx, *text, path, gold, seed)
		}
		if err != nil {
			return err
		}
		if *asJSON {
			return printJSON(cmd.OutOrStdout(), result)
		}
		return printEvaluation(cmd.OutOrStdout(), result)
	}
	return cmd
}

func readDictionary(ctx context.Context, text corpus.Options, path string) (lexind.Lexicon, error) {
	return lexind.ReadLexicon(ctx, path, corpus.ReadLines(ctx, text, path))
}

// readMappingSeed returns nil for a mapping that had no seed.
func readMappingSeed(ctx context.Context, dir string) (lexind.Lexicon, error) {
	path := filepath.Join(dir, mappedSeed)
	if _, err := os.Stat(path); errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	// A seed drawn from the vectors has their words, which need not be UTF-8.
	return readDictionary(ctx, corpus.Options{SkipInvalid: true}, path)
}

func evaluateLexicon(ctx context.Context, text corpus.Options, path string, gold, seed lexind.Lexicon) (lexind.Evaluation, error) {
	lexicon, err := readDictionary(ctx, text, path)
	if err != nil {
		return lexind.Evaluation{}, err
	}
	result, err := lexind.Evaluate(lexicon, gold, seed)
	return result, withPath(path, err)
}

func evaluateMapping(ctx context.Context, device deviceFlags, dir string, maxVocab int, gold, seed lexind.Lexicon) (lexind.Evaluation, error) {
	dev, err := device.open()
	if err != nil {
		return lexind.Evaluation{}, err
	}
	defer dev.Close()
	source, target, err := readSpaces(ctx, mappedFiles(dir), maxVocab)
	if err != nil {
		return lexind.Evaluation{}, err
	}
	result, err := lexind.EvaluateSpaces(ctx, dev, source, target, gold, seed)
	return result, withPath(dir, err)
}

func withPath(path string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", path, err)
}

func printEvaluation(w io.Writer, e lexind.Evaluation) error {
	const layout = "%-15s %7v %7v %7v %8v %6v %6v %6v %8v\n"
	var table strings.Builder
	row := func(name string, f lexind.Figures) {
		inSeed := "n/a"
		if f.InSeed != nil {
			inSeed = strconv.Itoa(*f.InSeed)
		}
		fmt.Fprintf(&table, layout, name, f.Words, inSeed, f.Covered, formatPercent(f.Coverage, f.Words),
			formatPercent(f.P1, f.Covered), formatPercent(f.P5, f.Covered), formatPercent(f.P10, f.Covered), formatPercent(f.Accuracy, f.Words))
	}
	fmt.Fprintf(&table, layout, "", "Words", "In seed", "Covered", "Coverage", "P@1", "P@5", "P@10", "Accuracy")
	row("All", e.All)
	row("Unlike spelling", e.Unlike)
	_, err := io.WriteString(w, table.String())
	return err
}
