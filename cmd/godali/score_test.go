package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScore(t *testing.T) {
	ref := tempFile(t, "ref", "\ufeffThe door is open.\r\n\r\nShut it, please.")
	other := tempFile(t, "other", "x\n\nClose it, please.\n")
	const hyp = "the door is open.\n\nClose it, please.\n"
	assert.Equal(t, "BLEU 100.00  nrefs:2|case:lc|eff:no|tok:13a|smooth:exp|compat:sacrebleu-2.6.0\n"+
		"chrF 100.00  nrefs:2|case:lc|eff:yes|nc:6|nw:0|space:no|compat:sacrebleu-2.6.0\n",
		succeed(t, hyp, "score", ref, other, "--lowercase"))

	var got map[string]any
	require.NoError(t, json.Unmarshal([]byte(succeed(t, hyp, "score", ref, "--json")), &got))
	assert.InDelta(t, 66.87, got["bleu"], 0.005) // (8/10 · 6/8 · 4/6 · 2/4)^¼
	assert.Less(t, got["chrf"], 100.0)
}

func TestScoreBootstrap(t *testing.T) {
	ref := tempFile(t, "ref", strings.Repeat("a b c d e\nf g h i j\n", 20))
	baseline := tempFile(t, "baseline", strings.Repeat("a b c d x\nf x h x j\n", 20))
	hyp := strings.Repeat("a b c d e\nf g h i x\n", 20)
	assert.Regexp(t, `^BLEU  8\d\.\d\d ± \d\.\d\d  nrefs:1\|bs:1000\|seed:7\|case:.*\nchrF .* ± .*\n$`,
		succeed(t, hyp, "score", ref, "--confidence", "--seed", "7"))
	assert.Regexp(t, `^BLEU .* ± .*  baseline .* ± .*  p = 0\.0010  nrefs.*\nchrF .*p = 0\.0010`, succeed(t, hyp, "score", ref, "--baseline", baseline))

	var got scores
	require.NoError(t, json.Unmarshal([]byte(succeed(t, hyp, "score", ref, "--baseline", baseline, "--json")), &got))
	assert.Greater(t, got.Confidence.BLEU.Low, got.Baseline.Confidence.BLEU.High)
	assert.Greater(t, got.ChrF, got.Baseline.ChrF)
	assert.InDelta(t, 1.0/1001, got.P.BLEU, 1e-12)
	assert.NotContains(t, succeed(t, hyp, "score", ref, "--json"), "confidence")
}

func TestScoreWarnsOfMisleadingText(t *testing.T) {
	chinese := tempFile(t, "ref", "门开着。\n")
	assert.Contains(t, execute(t, "门开着。\n", "score", chinese).stderr, "give --langs")
	got := execute(t, "门开着。\n", "score", chinese, "--langs", "en-zh")
	assert.Empty(t, got.stderr)
	assert.Contains(t, got.stdout, "BLEU 100.00")
	assert.Contains(t, execute(t, "Go on .\n", "score", tempFile(t, "ref", "Go on.\n")).stderr, "looks tokenised")
}

func TestScoreBadInput(t *testing.T) {
	ref := tempFile(t, "ref", "a\nb\nc\n")
	for cause, got := range map[string]outcome{
		"standard input has 1 lines but " + ref + " has 3": execute(t, "a\n", "score", ref),
		"standard input has 5 lines but " + ref + " has 3": execute(t, "a\n\n\n\n\n", "score", ref),
		"no sentences":            execute(t, "", "score", tempFile(t, "empty", "")),
		"unknown tokeniser":       execute(t, "", "score", ref, "--tokenize", "moses"),
		"must be a file":          execute(t, "a\n", "score", "-"),
		"baseline must be a file": execute(t, "a\n", "score", ref, "--baseline", "-"),
		"--seed needs":            execute(t, "a\n", "score", ref, "--seed", "2"),
		"short has 1 lines":       execute(t, "a\nb\nc\n", "score", ref, "--baseline", tempFile(t, "short", "a\n")),
		ref + ".missing":          execute(t, "a\n", "score", ref+".missing"),
	} {
		assert.Equal(t, exitBadInput, got.status, cause)
		assert.Contains(t, got.stderr, cause)
		assert.Empty(t, got.stdout)
	}
}
