package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/metric"
)

type scoreCase struct {
	Name      string     `json:"name"`
	Tokenize  string     `json:"tokenize"`
	Lowercase bool       `json:"lowercase"`
	Hyps      []string   `json:"hyps"`
	Refs      [][]string `json:"refs"`
}

// compareWithSacreBLEU scores the cases with both programs.
func compareWithSacreBLEU(t *testing.T, cases []scoreCase) {
	t.Helper()
	python := cmp.Or(os.Getenv("GODALI_PYTHON"), "python3")
	if err := exec.CommandContext(t.Context(), python, "-c", "import sacrebleu").Run(); err != nil {
		t.Skipf("%s cannot import sacrebleu (%v); set GODALI_PYTHON to one that can", python, err)
	}
	input, err := json.Marshal(cases)
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), python, "sacrebleu_scores.py")
	cmd.Stdin, cmd.Stderr = bytes.NewReader(input), t.Output()
	output, err := cmd.Output()
	require.NoError(t, err)
	var results []metric.Result
	require.NoError(t, json.Unmarshal(output, &results))
	require.Len(t, results, len(cases))

	settings := func(signature string) string { return signature[:strings.LastIndex(signature, "|")] }
	for i, c := range cases {
		want := results[i]
		got, err := metric.Corpus(metric.Options{Tokenize: c.Tokenize, Lowercase: c.Lowercase}, c.Hyps, c.Refs...)
		require.NoError(t, err)
		assert.InDelta(t, want.BLEU, got.BLEU, 1e-9, c.Name)
		assert.InDelta(t, want.ChrF, got.ChrF, 1e-9, c.Name)
		assert.Equal(t, [2]int64{want.HypLength, want.RefLength}, [2]int64{got.HypLength, got.RefLength}, c.Name)
		assert.Equal(t, settings(want.BLEUSignature), settings(got.BLEUSignature), c.Name)
		assert.Equal(t, settings(want.ChrFSignature), settings(got.ChrFSignature), c.Name)
	}
}

// perturb drops, doubles and capitalises stretches of each line, and blanks a few lines.
func perturb(rng *rand.Rand, lines []string) []string {
	out := make([]string, len(lines))
	for i, line := range lines {
		if rng.IntN(50) == 0 {
			continue
		}
		for rest := []rune(line); len(rest) > 0; {
			n := min(1+rng.IntN(6), len(rest))
			part := string(rest[:n])
			switch rest = rest[n:]; rng.IntN(16) {
			case 0:
			case 1:
				out[i] += part + part
			case 2:
				out[i] += strings.ToUpper(part)
			default:
				out[i] += part
			}
		}
	}
	return out
}

func TestScoresEqualSacreBLEUOnAwkwardText(t *testing.T) {
	parts := strings.Split("a|b|Ab| | | |.|.|,|-|1|20|'|(|/|&amp;|&quot;|lt;|<skipped>|ΑΣ|İ|ẞ|“|€|中|の|𠀀|，|\x00|\x1c|\t|\n|\u00a0|\u2003|\u200b|\u3000", "|")
	rng := rand.New(rand.NewPCG(1, 1))
	var cases []scoreCase
	for i := range 800 {
		lines := make([]string, 1+rng.IntN(4))
		for j := range lines {
			for range rng.IntN(30) {
				lines[j] += parts[rng.IntN(len(parts))]
			}
		}
		c := scoreCase{Tokenize: []string{"13a", "zh", "char", "none"}[i%4], Lowercase: rng.IntN(2) == 0, Hyps: perturb(rng, lines)}
		for range 1 + rng.IntN(3) {
			c.Refs = append(c.Refs, perturb(rng, lines))
		}
		c.Name = fmt.Sprintf("%s %q %q", c.Tokenize, c.Hyps, c.Refs)
		cases = append(cases, c)
	}
	compareWithSacreBLEU(t, cases)
}

func TestScoresEqualSacreBLEUOnRealTestSets(t *testing.T) {
	paths, err := filepath.Glob("../../shared/data/*-*/*/test.*.zst")
	require.NoError(t, err)
	if len(paths) == 0 {
		t.Skip("no test sets in ../shared/data")
	}
	rng := rand.New(rand.NewPCG(1, 1))
	var cases []scoreCase
	for _, path := range paths {
		dir, lang := filepath.Dir(path), strings.Split(filepath.Base(path), ".")[1]
		source, _, _ := strings.Cut(filepath.Base(filepath.Dir(dir)), "-")
		tokenize := cmp.Or(map[string]string{"zh": "zh", "ja": "char"}[lang], "13a")
		ref := readAllLines(t, path)
		refs := [][]string{ref}
		cases = append(cases, scoreCase{path + " perturbed", tokenize, lang == source, perturb(rng, ref), refs})
		if lang != source {
			untranslated := readAllLines(t, filepath.Join(dir, "test."+source+".zst"))
			cases = append(cases, scoreCase{path + " against the source", tokenize, true, untranslated, refs})
		}
	}
	compareWithSacreBLEU(t, cases)
}

func readAllLines(t *testing.T, path string) []string {
	t.Helper()
	var lines []string
	for line, err := range corpus.ReadLines(t.Context(), corpus.Options{}, path) {
		require.NoError(t, err)
		lines = append(lines, line)
	}
	return lines
}
