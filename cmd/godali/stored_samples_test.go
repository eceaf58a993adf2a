package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/resume"
	"github.com/godali/godali/internal/resume/resumetest"
)

// samples are made in this order, each among those before it. gonmt's tests hold a model of version 1.
var samples = []struct {
	name string
	make func(*testing.T)
}{
	{"text", writeSampleText},
	{"subwords-v1.json", nil}, // that model's
	{"subwords-v2.json", byLines("bpe learn text/numbers.de text/numbers.en --fold-case --vocab-size 290 --out subwords-v2.json")},
	{"transformer-v2", byLines(tinyTransformer + " --out transformer-v2")},
	{"lstm-v2", byLines(tinyTraining + " --preset lstm --embedding-width 4 --encoder-width 8 --attention-width 8 --readout-width 8" +
		" --learning-rate 0.03 --schedule linear --out lstm-v2")},
	{"imported-v2", byLines("import marian --out imported-v2")},
	{"tagged-ensemble-v3", byLines(tinyTransformer + " --train text/backwards --domains forwards,backwards --train-tokens 200000" +
		" --dev text/numbers --ensemble --out tagged-ensemble-v3")},
	{"phrase-v1", byLines("train --langs de-en --train text/numbers --preset phrase --out phrase-v1")},
	{"training-v2.checkpoints", func(t *testing.T) {
		line := tinyTransformer + " --out training-v2"
		stopLate(t, line, "training-v2.checkpoints/*.safetensors", func() { removeMatches(t, "training-v2") })
	}},
	{"run-v1", func(t *testing.T) {
		runLine(t, storedRun)
		removeMatches(t, "run-v1/base", "run-v1/report.html", "run-v1/stages/*/.godali.lock") // a copy, and what is never read
	}},
	{"states-v1", func(t *testing.T) {
		defer func(usual time.Duration) { resume.Every = usual }(resume.Every)
		resume.Every = 0
		convertLines(t, strings.ToUpper)
		renewLexicon(t)
		require.NoError(t, os.CopyFS("whole", os.DirFS("run-v1")))
		for stage := range stoppedStages {
			dir := onlyMatch(t, "run-v1/stages/"+stage+"-*")
			stopLate(t, storedRun+" --until lexicon", dir+"/resume/[^s]*", func() {
				removeMatches(t, "run-v1")
				require.NoError(t, os.CopyFS("run-v1", os.DirFS("whole")))
				unfinish(t, stage)
			})
			require.NoError(t, os.CopyFS("states-v1/"+stage, os.DirFS(dir)))
		}
	}},
	{"experiment-v1", func(t *testing.T) {
		fakeSlurm(t)
		runLine(t, storedExperiment, "--only colours/unadapted")
		runLine(t, storedExperiment, "--slurm")
		require.NotZero(t, execute(t, "", strings.Fields(storedExperiment+" --task 1_0 --device broken")...).status)
		removeMatches(t, "experiment-v1/stages/slurm/*.sh", "experiment-v1/report.html", "experiment-v1/stages/*/.godali.lock")
	}},
	{"mapping", byLines("map text/de.vec text/en.vec --seed-lexicon text/seed.tsv --refinements 0 --out mapping")},
	{"translate-shards-v1", byLines(translateShards+" --shard 1/2", translateShards+" --shard 2/2")},
	{"csls-shards-v1", byLines(cslsShards+" --shard 1/2 --round 1", cslsShards+" --shard 2/2 --round 1",
		cslsShards+" --shard 1/2 --round 2", cslsShards+" --shard 2/2 --round 2")},
	{"bench-v1.json", byLines("bench csls --max-vocab 100 --samples 1 --threads 1 --out bench-v1.json")},
}

func TestEverySampleIsStored(t *testing.T) {
	folder, err := filepath.Abs(storedFolder)
	require.NoError(t, err)
	for _, sample := range samples {
		if _, err := os.Stat(filepath.Join(folder, sample.name)); err == nil {
			continue
		}
		require.True(t, *store && sample.make != nil, "%s is missing; -store makes it", sample.name)
		require.True(t, t.Run(sample.name, func(t *testing.T) {
			marian := os.DirFS(filepath.Join(folder, "../../../../gonmt/testdata/marian/joint"))
			amongSamples(t)
			require.NoError(t, os.CopyFS("marian", marian))
			sample.make(t)
			require.NoError(t, os.Mkdir("new", 0o777))
			require.NoError(t, os.Rename(sample.name, "new/"+sample.name))
			require.NoError(t, os.CopyFS(folder, os.DirFS("new")))
		}))
	}
}

func byLines(lines ...string) func(*testing.T) {
	return func(t *testing.T) {
		for _, line := range lines {
			runLine(t, line)
		}
	}
}

func removeMatches(t *testing.T, patterns ...string) {
	for _, pattern := range patterns {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			require.NoError(t, os.RemoveAll(path))
		}
	}
}

// stopLate stops a command ever earlier, until that leaves a saved state. Each try starts with reset.
func stopLate(t *testing.T, line, state string, reset func()) {
	try := func(ctx context.Context) int {
		reset()
		return run(ctx, strings.Fields(line), strings.NewReader(""), io.Discard, io.Discard)
	}
	all := resumetest.Asks(t, func(ctx context.Context) error { require.Zero(t, try(ctx)); return nil })
	for asks := all; asks > 0; asks -= asks/100 + 1 {
		status := try(resumetest.StopAfter(t.Context(), asks))
		if found, _ := filepath.Glob(state); status == exitStopped && found != nil {
			return
		}
	}
	t.Fatalf("no stop of %q left %s", line, state)
}

// sequences lists every sequence of 1 to most of the words, a line each.
func sequences(words string, most int) (all []string) {
	last := []string{""}
	for range most {
		var next []string
		for _, start := range last {
			for word := range strings.FieldsSeq(words) {
				next = append(next, strings.TrimSpace(start+" "+word))
			}
		}
		all, last = append(all, next...), next
	}
	return all
}

func writeSampleText(t *testing.T) {
	const de, en = "eins zwei drei vier", "one two three four"
	backwards := sequences(en, 3)
	for i, line := range backwards {
		words := strings.Fields(line)
		slices.Reverse(words)
		backwards[i] = strings.Join(words, " ")
	}
	files := map[string][]string{
		"numbers.de": sequences(de, 3), "numbers.en": sequences(en, 3),
		"backwards.de": sequences(de, 3), "backwards.en": backwards,
		"colours.de": sequences(de+" rot", 2), "colours.en": sequences("red "+en, 2),
		"test.de": {"eins zwei drei vier", "zwei rot eins vier"}, "test.en": {"one two three four", "two red one four"},
		"study.toml": {
			`langs = "de-en"`, `preset = "phrase"`, `method = ["unadapted", "in-domain"]`, `general = { train = "numbers" }`,
			`domains.colours = { mono = "colours", train = "backwards", test = "test" }`,
		},
	}
	for i, word := range strings.Fields(de) { // the English vectors are the German ones, turned
		v, translation := [][3]int{{3, 1, 0}, {0, 3, 1}, {1, 0, 3}, {-2, -2, -1}}[i], strings.Fields(en)[i]
		files["de.vec"] = append(files["de.vec"], fmt.Sprintln(word, v[0], v[1], v[2]))
		files["en.vec"] = append(files["en.vec"], fmt.Sprintln(translation, v[2], -v[0], v[1]))
		files["seed.tsv"] = append(files["seed.tsv"], word+"\t"+translation)
	}
	require.NoError(t, os.Mkdir("text", 0o777))
	for name, lines := range files {
		text := strings.ReplaceAll(strings.Join(lines, "\n")+"\n", "\n\n", "\n")
		require.NoError(t, os.WriteFile("text/"+name, []byte(text), 0o600))
	}
}
