package bench

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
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
	Baseline  []string   `json:"baseline"` // for the paired bootstrap, or nil
}

type peerScores struct {
	metric.Result
	Confidence metric.Both[metric.Interval]
	P          metric.Both[float64]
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
	var results []peerScores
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
		if c.Baseline != nil {
			compareBootstrap(t, c, want)
		}
	}
}

// compareBootstrap allows four standard errors of the difference between two sets of 1,000 samples.
func compareBootstrap(t *testing.T, c scoreCase, want peerScores) {
	t.Helper()
	gather := func(hyps []string) *metric.System {
		opts := metric.Options{Tokenize: c.Tokenize, Lowercase: c.Lowercase}
		system, err := metric.Gather(t.Context(), opts, 1, textOf(hyps), textOf(c.Refs[0]))
		require.NoError(t, err)
		return system
	}
	system := gather(c.Hyps)
	interval := system.Interval()
	p, err := system.Paired(gather(c.Baseline))
	require.NoError(t, err)
	t.Logf("%s: godali %.3f, p %.3f; sacreBLEU %.3f, p %.3f", c.Name, interval, p, want.Confidence, want.P)
	for _, pair := range [][2]metric.Interval{{want.Confidence.BLEU, interval.BLEU}, {want.Confidence.ChrF, interval.ChrF}} {
		assert.InDelta(t, pair[0].Mean, pair[1].Mean, 0.09*pair[0].Margin, c.Name)
		assert.InEpsilon(t, pair[0].Margin, pair[1].Margin, 0.17, c.Name)
	}
	for _, pair := range [][2]float64{{want.P.BLEU, p.BLEU}, {want.P.ChrF, p.ChrF}} {
		mean := (pair[0] + pair[1]) / 2
		assert.InDelta(t, pair[0], pair[1], 4*math.Sqrt(2*mean*(1-mean)/metric.Samples), c.Name)
	}
}

func textOf(lines []string) metric.Text {
	return metric.Text{Lines: func(yield func(string, error) bool) {
		for _, line := range lines {
			if !yield(line, nil) {
				return
			}
		}
	}}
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
	parts := strings.Split("a|b|Ab| | | |.|.|,|-|1|20|'|(|/|&amp;|&quot;|lt;|<skipped>|ΑΣ|İ|ẞ|“|€|½|٣|¿|+|😀|中|の|𠀀|，|\x00|\x1c|\t|\n|\u00a0|\u2003|\u200b|\u3000", "|")
	rng := rand.New(rand.NewPCG(1, 1))
	var cases []scoreCase
	for i := range 1000 {
		lines := make([]string, 1+rng.IntN(4))
		for j := range lines {
			for range rng.IntN(30) {
				lines[j] += parts[rng.IntN(len(parts))]
			}
		}
		c := scoreCase{Tokenize: []string{"13a", "intl", "zh", "char", "none"}[i%5], Lowercase: rng.IntN(2) == 0, Hyps: perturb(rng, lines)}
		for range 1 + rng.IntN(3) {
			c.Refs = append(c.Refs, perturb(rng, lines))
		}
		c.Name = fmt.Sprintf("%s %q %q", c.Tokenize, c.Hyps, c.Refs)
		cases = append(cases, c)
	}
	compareWithSacreBLEU(t, cases)
}

func TestBootstrapAgreesWithSacreBLEU(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	ref := make([]string, 300)
	for i := range ref {
		for range 1 + rng.IntN(20) {
			ref[i] += fmt.Sprintf("w%d ", rng.IntN(100))
		}
	}
	var cases []scoreCase
	for _, worse := range []int{0, 20, 40, 150} { // lines of the baseline that are perturbed twice
		baseline := perturb(rng, ref)
		copy(baseline, perturb(rng, baseline[:worse]))
		cases = append(cases, scoreCase{fmt.Sprint(worse, " worse lines"), "intl", false, perturb(rng, ref), [][]string{ref}, baseline})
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
		cases = append(cases, scoreCase{path + " perturbed", tokenize, lang == source, perturb(rng, ref), refs, nil})
		if lang != source {
			untranslated := readAllLines(t, filepath.Join(dir, "test."+source+".zst"))
			cases = append(cases, scoreCase{path + " against the source", tokenize, true, untranslated, refs, nil})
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
