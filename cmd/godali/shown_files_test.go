package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/adapt"
	"github.com/godali/godali/internal/toy"
)

// writeShownFiles writes tiny inputs under the names that the manual and the help use.
func writeShownFiles(t *testing.T, dir string) {
	t.Helper()
	small, err := toy.Write(t.TempDir(), 200, 1)
	require.NoError(t, err)
	larger, err := toy.Write(t.TempDir(), 1600, 2) // for more medical pairs
	require.NoError(t, err)
	files := map[string]string{"terms.tsv": "Spritzen\tsyringes\n", "codes": "#version: 0.2\ne n</w>\n"}
	for prefix, names := range map[string]string{
		small.Train: "general/train", small.Dev: "general/dev general/test", small.Mono: "medical/mono law/mono it/mono koran/mono",
		small.Test: "medical/dev medical/test law/dev law/test leaflet contract big before after", larger.Test: "medical/train law/train",
	} {
		for _, lang := range toy.Langs {
			text, err := os.ReadFile(prefix + "." + lang)
			require.NoError(t, err)
			for name := range strings.FieldsSeq(names) {
				files[name+"."+lang] = string(text)
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 120 { // the English vectors are the German ones with their axes swapped
		v := make([]float64, 8)
		for axis := range v {
			v[axis] = random.NormFloat64()
		}
		files["de.vec"] += fmt.Sprintln(fmt.Sprint("wort", i), strings.Trim(fmt.Sprint(v), "[]"))
		slices.Reverse(v)
		files["en.vec"] += fmt.Sprintln(fmt.Sprint("word", i), strings.Trim(fmt.Sprint(v), "[]"))
		files[[]string{"seed.tsv", "gold.txt"}[i%2]] += fmt.Sprintf("wort%d\tword%d\n", i, i)
	}
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	require.NoError(t, os.CopyFS(filepath.Join(dir, "experiments"), os.DirFS(filepath.Join(repository, "experiments"))))
}

// shownResults makes what some commands take from earlier ones.
const shownResults = `
godali adapt --langs de-en --train general/train --dev general/dev --mono medical/mono --test medical/test --out runs/medical
cp -r runs/medical/base model
cp -r runs/medical/model tuned
godali bpe apply model < leaflet.en > pieces.en
godali map de.vec en.vec --seed-lexicon seed.tsv --out mapped
godali csls mapped --out lexicon.tsv`

// asShown makes the test binary act as godali with tiny budgets. Its value is the address of a local mirror of OPUS.
const asShown = "GODALI_TEST_AS_SHOWN"

// shrink adds to a command line the flags that make it quick and keep it on this machine's CPU. Of two flags
// the later wins, so those that were shown are still parsed. A command line that is wrong is left to fail.
func shrink(args []string) []string {
	cmd, rest, err := newRoot().Find(args)
	if err != nil || cmd.ParseFlags(rest) != nil {
		return args
	}
	add := func(when bool, flags string) {
		if when {
			args = append(args, strings.Fields(flags)...)
		}
	}
	given := cmd.Flags().Changed
	is := func(flag string, values ...string) bool {
		return slices.Contains(values, cmd.Flag(flag).Value.String())
	}
	add(given("device") || cmd.Name() == "doctor", "--device=cpu") // there may be no card
	switch cmd.Name() {
	case "adapt":
		add(true, "--preset=tiny --beam=1")
		add(!given("base"), "--train-tokens=300")
		add(!is("method", "unadapted", "in-domain", "multi-domain", "multi-domain-untagged"), "--tune-tokens=300")
	case "train":
		add(!is("preset", "phrase"), "--train-tokens=300")
		add(!is("preset", "phrase") && !given("base"), "--preset=tiny")
	case "demo":
		demoPairs = 40 * demoSamples
	case "doctor":
		add(true, "--cases=quick")
	case "bench":
		groups := cmd.Flags().Args()
		add(true, "--samples=1")
		add(len(groups) == 0, "csls") // the operators' cases have one size
		add(len(groups) == 0 || slices.Contains(groups, "csls"), "--max-vocab=300")
		add(slices.Contains(groups, "train") || slices.Contains(groups, "decode"), "--preset=tiny")
	case "fetch": // a download
		add(true, "--dev-size=2 --test-size=2 --mirror="+os.Getenv(asShown))
	case "experiment":
		whole := strings.HasPrefix(cmd.Flags().Arg(0), "experiments/") // these need real corpora, so their cells are only listed
		add(whole || given("slurm"), "--dry-run")                      // and without Slurm, scripts are only printed
		if !whole {
			shrinkExperiment(cmd.Flags().Arg(0))
		}
	}
	return args
}

// shrinkExperiment gives a sound experiment file tiny budgets.
func shrinkExperiment(path string) {
	if _, err := (adapt.Experiment{File: path, Out: "runs"}).Cells(context.Background()); err != nil {
		return
	}
	text, err := os.ReadFile(path)
	cobra.CheckErr(err)
	text = regexp.MustCompile(`(?m)^(preset|beam|train-tokens|tune-tokens) =.*\n`).ReplaceAll(text, nil)
	cobra.CheckErr(os.WriteFile(path, append([]byte("preset = 'tiny'\nbeam = 1\ntrain-tokens = 300\ntune-tokens = 300\n"), text...), 0o600))
}
