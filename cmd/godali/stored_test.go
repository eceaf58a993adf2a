package main

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/adapt"
	"github.com/godali/godali/bench/speed"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/resume"
	"github.com/godali/godali/lexind/vectors"
)

// testdata/stored holds what earlier builds wrote, so a sample is never made again: a format's new version gets a new sample.
// stored_samples_test.go says how each was made. Their text counts in German and English, and their domain is colours.
const storedFolder = "testdata/stored"

var store = flag.Bool("store", false, "make the samples that "+storedFolder+" lacks")

// The commands that made a sample and also read it, in the samples' folder.
const (
	tinyTraining = "train --langs de-en --train text/numbers --threads 1 --precision fp32 --vocab-size 290 --batch-tokens 128 " +
		"--train-tokens 60000 --dropout 0 --copy-share 0 --encoder-layers 1 --decoder-layers 1 --width 8"
	tinyTransformer = tinyTraining + " --preset tiny --heads 1 --feed-forward 16"
	storedRun       = "adapt --langs de-en --threads 1 --method dali --base transformer-v2 --train text/numbers " +
		"--mono text/colours --test text/test --vector-dim 8 --vector-epochs 100 --tune-tokens 20000 --out run-v1"
	storedExperiment = "experiment text/study.toml --out experiment-v1"
	translateShards  = "translate transformer-v2 --precision fp32 --window-lines 2 --shards translate-shards-v1"
	cslsShards       = "csls mapping --k 2 --shards csls-shards-v1"

	storedSource, storedTarget = "drei eins\nzwei vier vier\n\neins\n", "three one\ntwo four four\n\none\n"
)

// amongSamples moves the test to a copy of the samples.
func amongSamples(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(storedFolder)))
	t.Chdir(dir)
}

// runLine runs a command line that must work, with storedSource for its input.
func runLine(t *testing.T, line ...string) outcome {
	t.Helper()
	got := execute(t, storedSource, strings.Fields(strings.Join(line, " "))...)
	require.Zero(t, got.status, got.stderr)
	return got
}

func onlyMatch(t *testing.T, pattern string) string {
	t.Helper()
	paths, _ := filepath.Glob(pattern)
	require.Len(t, paths, 1, pattern)
	return paths[0]
}

func textOf(t *testing.T, pattern string) string {
	t.Helper()
	text, err := os.ReadFile(onlyMatch(t, pattern))
	require.NoError(t, err)
	return string(text)
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

// fakeSlurm numbers its jobs as their scripts are, and has an empty queue.
func fakeSlurm(t *testing.T) {
	t.Helper()
	dir := t.TempDir()
	for name, script := range map[string]string{"sbatch": `for last; do :; done; echo "${last%.sh}"`, "squeue": "", "scontrol": ""} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("#!/bin/sh\n"+script+"\n"), 0o700))
	}
	t.Setenv("PATH", dir)
}

func TestStoredModelsTranslate(t *testing.T) {
	amongSamples(t)
	for _, model := range []string{"transformer-v2", "lstm-v2", "imported-v2", "tagged-ensemble-v3", "phrase-v1"} {
		assert.Equal(t, storedTarget, runLine(t, "translate --threads 1", model).stdout, model)
	}
	assert.Equal(t, "one three\n", succeed(t, "drei eins\n", "translate", "tagged-ensemble-v3", "--domain", "backwards"))
}

func TestStoredSubwordsKeepTheirPieces(t *testing.T) {
	amongSamples(t)
	for _, version := range []string{"v1", "v2"} {
		pieces := succeed(t, "Drei einsam\n", "bpe", "apply", "subwords-"+version+".json")
		assert.Equal(t, map[string]string{"v1": "▁ D rei ▁eins a m\n", "v2": "▁drei ↑ ▁eins a m\n"}[version], pieces)
		assert.Equal(t, "Drei einsam\n", succeed(t, pieces, "bpe", "undo", "subwords-"+version+".json"))
	}
}

func TestStoredCheckpointResumes(t *testing.T) {
	amongSamples(t)
	assert.Contains(t, runLine(t, tinyTransformer, "--out training-v2").stderr, "resuming after step 465\n")
	assert.Equal(t, storedTarget, runLine(t, "translate training-v2").stdout, "too few steps are left to learn it again")
}

func TestStoredRunIsReused(t *testing.T) {
	amongSamples(t)
	before := decoded[adapt.Report](t, textOf(t, "run-v1/report.json"))
	got := runLine(t, storedRun, "--json")
	after := decoded[adapt.Report](t, got.stdout)
	var remade []string
	for _, stage := range after.Stages {
		if !stage.Reused {
			remade = append(remade, stage.Name)
		}
	}
	assert.Equal(t, []string{"lexicon", "pseudo"}, remade, "users wait again for a stage whose key has changed: list it here if that is meant")
	assert.NotContains(t, got.stderr, "has changed")
	require.NotEmpty(t, before.Tests)
	assert.Equal(t, before.Tests, after.Tests)
	require.Len(t, after.Lexicon, len(before.Lexicon))
	for i, term := range before.Lexicon {
		term.Score = after.Lexicon[i].Score // which the newer stage works out anew
		assert.Equal(t, term, after.Lexicon[i])
	}
	assert.Equal(t, storedTarget, runLine(t, "translate run-v1/model").stdout)
}

// stoppedStages are the stages whose saved states are in states-v1, with an output of each.
var stoppedStages = map[string]string{"align": "links.tsv", "vectors-de": "vectors.npy", "lexicon": "lexicon.tsv"}

// unfinish leaves an empty folder of a stage of the stored run.
func unfinish(t *testing.T, stage string) (dir string) {
	t.Helper()
	dir = onlyMatch(t, "run-v1/stages/"+stage+"-*")
	require.NoError(t, os.RemoveAll(dir))
	require.NoError(t, os.Mkdir(dir, 0o777))
	return dir
}

// renewLexicon gives the stored run a lexicon stage of today's version in place of its own.
func renewLexicon(t *testing.T) {
	t.Helper()
	removeMatches(t, "run-v1/stages/lexicon-*")
	runLine(t, storedRun, "--until lexicon")
}

func TestStoredStatesResume(t *testing.T) {
	for stage, output := range stoppedStages {
		t.Run(stage, func(t *testing.T) {
			amongSamples(t)
			renewLexicon(t)
			path := onlyMatch(t, "run-v1/stages/"+stage+"-*/"+output)
			result := func() (words []string, values []float32) { // other processors round the numbers differently
				if stage == "vectors-de" {
					v, err := vectors.Read(t.Context(), path, 0)
					require.NoError(t, err)
					return v.Words, v.Data
				}
				return firstTranslations(textOf(t, path)), nil
			}
			wantWords, wantValues := result()
			require.NoError(t, os.CopyFS(unfinish(t, stage), os.DirFS("states-v1/"+stage)))
			assert.Contains(t, runLine(t, storedRun, "--until lexicon").stderr, "resuming after")
			words, values := result()
			assert.Equal(t, wantWords, words)
			assert.InDeltaSlice(t, wantValues, values, 1e-3)
		})
	}
}

// firstTranslations gives the best row of each source word of a lexicon, without its score, in alphabetical order.
func firstTranslations(lexicon string) (pairs []string) {
	seen := map[string]bool{}
	for line := range strings.Lines(lexicon) {
		if fields := strings.Fields(line); !seen[fields[0]] {
			seen[fields[0]], pairs = true, append(pairs, fields[0]+" "+fields[1])
		}
	}
	slices.Sort(pairs)
	return pairs
}

// convertLines converts storedSource, with the states that are saved in states-v1/lines.
func convertLines(t *testing.T, convert func(string) string) (text string) {
	t.Helper()
	ctx := corpus.WithStdin(resume.With(t.Context(), "states-v1/lines"), strings.NewReader(storedSource))
	for line, err := range resume.Lines(ctx, corpus.ReadLines(ctx, corpus.Options{}, "-"), 1, func(rest corpus.Lines) corpus.Lines {
		return func(yield func(string, error) bool) {
			rest(func(line string, err error) bool { return yield(convert(line), err) })
		}
	}) {
		require.NoError(t, err)
		text += line + "\n"
	}
	return text
}

func TestStoredLinesAreNotConvertedAgain(t *testing.T) {
	amongSamples(t)
	assert.Equal(t, "DREI EINS\nZWEI VIER VIER\n\neins\n", convertLines(t, strings.ToLower))
}

func TestStoredExperimentIsReported(t *testing.T) {
	amongSamples(t)
	before := decoded[adapt.Comparison](t, textOf(t, "experiment-v1/report.json"))
	after := decoded[adapt.Comparison](t, runLine(t, storedExperiment, "--report-only --json").stdout)
	require.NotNil(t, before.Cells[0].Report)
	assert.Equal(t, before.Cells[0].Report, after.Cells[0].Report)

	fakeSlurm(t)
	assert.Regexp(t, `unadapted +done .*\n.*in-domain +failed +in-domain +1 +\S+1_0.log +unknown device "broken"`, runLine(t, storedExperiment, "--status").stdout)
}

func TestStoredShardsMerge(t *testing.T) {
	amongSamples(t)
	assert.Equal(t, storedTarget, runLine(t, translateShards).stdout)
	want := []string{"drei three", "eins one", "vier four", "zwei two"}
	assert.Equal(t, want, firstTranslations(runLine(t, cslsShards).stdout))
	assert.Equal(t, want, firstTranslations(runLine(t, "csls mapping --k 2").stdout))
}

func TestStoredMeasurementsOpen(t *testing.T) {
	amongSamples(t)
	report, err := speed.ReadReport("bench-v1.json")
	require.NoError(t, err)
	again, err := json.Marshal(report)
	require.NoError(t, err)
	assert.JSONEq(t, textOf(t, "bench-v1.json"), string(again))
}

func TestNewerFormatsAreRefused(t *testing.T) {
	const inJSON = `"version": `
	for _, c := range []struct{ file, label, command string }{
		{"tagged-ensemble-v3/config.json", inJSON, "translate tagged-ensemble-v3"},
		{"phrase-v1/config.json", inJSON, "translate phrase-v1"},
		{"phrase-v1/ngrams.bin", "godali-ngram", "translate phrase-v1"},
		{"subwords-v2.json", `"version":`, "bpe apply subwords-v2.json"},
		{"training-v2.checkpoints/*.safetensors", `\"version\":`, tinyTransformer + " --out training-v2"},
		{"run-v1/.godali.json", inJSON, storedRun},
		{"run-v1/stages/align-*/stage.json", inJSON, storedRun},
		{"experiment-v1/stages/slurm/1.json", inJSON, storedExperiment + " --status"},
		{"translate-shards-v1/*-1-of-2.shard", `"version":`, translateShards},
		{"bench-v1.json", `"bench_version": `, "bench --compare bench-v1.json"},
	} {
		t.Run(c.file, func(t *testing.T) {
			amongSamples(t)
			path := onlyMatch(t, c.file)
			before, after, found := strings.Cut(textOf(t, path), c.label)
			require.True(t, found)
			newer := before + c.label + string(after[0]+1) + after[1:]
			newer = strings.Replace(newer, `"crc32":"`, `"other":"`, 1) // a checkpoint's would now be wrong
			newer = strings.Replace(newer, `"square":`, `"others":`, 1) // and it may have other tensors
			require.NoError(t, os.WriteFile(path, []byte(newer), 0o600))
			got := execute(t, storedSource, strings.Fields(c.command)...)
			assert.Equal(t, exitBadInput, got.status)
			assert.Regexp(t, `version [234]\b.*(needs a newer godali|this godali reads)`, got.stderr)
			assert.Equal(t, newer, textOf(t, path))
		})
	}
}
