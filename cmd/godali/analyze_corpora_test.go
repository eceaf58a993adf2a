package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// enterCorpora makes a folder of tiny corpora the working one.
func enterCorpora(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{
		"general.de": "Der Hund.\nDie Dosis 1\n", "general.en": "The dog.\nThe dose 1\n",
		"test.de": "Der Tremor\nDie Niere\nDie Dosis 2\nder Hund\n", "test.en": "The tremor\nThe kidney\nThe dose 2\nA hound\n",
		"mono.en": "kidney kidney tremor\n", "pseudo.de": "Niere die\n", "pseudo.en": "kidney the\n", "blank.de": "\n", "blank.en": " \n",
		"before": "The tremor\nThe niere\n\n\n", "after": "The tremor\nThe kidney\n\n\n",
		"right": "tremor tremor\nniere kidney\n", "induced": "niere kidney\nhund cat\n", "codes": "#version: 0.2\ne r</w>\n",
		"a.zh": "红花\n", "a.en": "red flower\n", "b.zh": "红车\n", "b.en": "red car\n",
	} {
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func analyzeArgs(line string) []string { return strings.Fields("analyze " + line) }

func TestAnalyzeHits(t *testing.T) {
	enterCorpora(t)
	const hits = "hits --langs de-en --train general --test test "
	assert.Equal(t, `3 unseen words
        Valid  Hits  Hit rate  Recall
before      2     1     50.0%   50.0%
after       2     2    100.0%  100.0%

Hit rate by frequency
Percentile  Frequency  Words  Valid  before   after
20                1-1      1      1  100.0%  100.0%
60                2-2      1      1    0.0%  100.0%

Kinds of hit
        Same spelling  In lexicon  Shared subwords     Other
before     1 (100.0%)    0 (0.0%)              n/a  0 (0.0%)
after       1 (50.0%)   1 (50.0%)              n/a  0 (0.0%)
`, succeed(t, "", analyzeArgs(hits+"--gold right --mono mono --lexicon induced before after")...))
	assert.Contains(t, succeed(t, "\nkidney\n2\n\n", analyzeArgs(hits+"--in-domain test -")...), "-      3     2     66.7%")
	assert.Contains(t, succeed(t, "car\n", analyzeArgs("hits --langs zh-en --train a --test b --in-domain b --json -")...), `"confirmed": 1`)
}

func TestAnalyzeCorpora(t *testing.T) {
	enterCorpora(t)
	const stdin = "Der Hund.\tThe dog.\nDie Dosis 1\tThe dose 1\n" // the same as general
	for line, want := range map[string]string{
		// The test set has 7 words, 9 running; tremor, niere and 2 are unseen.
		"coverage --langs de-en --test test --train - --pseudo pseudo --lexicon induced": "pseudo 2 (28.6%) 3 (33.3%) 1 (33.3%) 1 (33.3%) induced 2 (28.6%) 2 (22.2%) 1 (33.3%) 1 (33.3%)",
		// The subwords are N@@ i@@ e@@ r@@ e d@@ i@@ e. The general corpus has i@@, e, and the d@@ of "Hund.".
		"overlap --langs de-en --train - --subwords codes pseudo": "pseudo 1 (50.0%) 1 (50.0%) 3 (50.0%) 5 (62.5%)",
		"oov --langs de-en - test":                                "- 5 0 (0.00) 3 (0.60) test 7 1 (0.14) 0 (0.00) en:",
		"oov --langs zh-en a b":                                   "a 2 0 (0.00) 1 (0.50) b 2 1 (0.50) 0 (0.00) en:",
		"oov --langs zh-en a b --tokenized":                       "a 1 0 (0.00) 1 (1.00)",
		"shift --langs de-en - mono --json":                       `"tokens": 4, "unknown": 3`,
		"lexicon-overlap right induced":                           "Only in right 1 (33.3%) Only in induced 1 (33.3%) In both 1 (33.3%)",
		"lexicon-overlap right right --gold induced":              "In both 1 (50.0%) In neither 1 (50.0%)",
		"test-overlap --langs de-en --test test - mono --json":    `{ "sentences": 4, "exact": [ 4 ], "near": [ 3 ] }`,
	} {
		assert.Contains(t, strings.Join(strings.Fields(succeed(t, stdin, analyzeArgs(line)...)), " "), want, line)
	}
}

func TestAnalyzeSplit(t *testing.T) {
	enterCorpora(t)
	assert.JSONEq(t, `{"source_lines": 1, "target_lines": 1, "skipped": 0, "groups": 2, "largest_group": 1}`,
		succeed(t, "eins\tone\nzwei\ttwo\n", analyzeArgs("split --langs de-en - --out halves --json")...))
	source, err := os.ReadFile("halves.de")
	require.NoError(t, err)
	target, err := os.ReadFile("halves.en")
	require.NoError(t, err)
	assert.Contains(t, []string{"eins\ntwo\n", "zwei\none\n"}, string(source)+string(target))
}

func TestAnalyzeRefusesBadInput(t *testing.T) {
	enterCorpora(t)
	const hits = "hits --langs de-en --train general --test test "
	for line, cause := range map[string]string{
		hits + "after":                    "in-domain",
		hits + "--in-domain test mono.en": "mono.en has 1 lines but test has 4",
		hits + "--in-domain test --mono mono --pseudo pseudo after": "none of the others",
		hits + "--in-domain test --lexicon= after":                  "--lexicon",
		"coverage --langs de-en --test test":                        "pseudo",
		"overlap --langs de-en --train general mono":                "mono has no de text",
		"overlap --langs de-en --train general --subwords x test":   "--subwords",
		"oov --langs de-en general mono":                            "mono has no de text",
		"shift --langs de-en general blank":                         "blank has no en text",
		"test-overlap --langs de-en --test test missing":            "missing",
		"split --langs de-en test --out test":                       "test.de exists",
		"split --langs de-en pseudo --out new":                      "cannot be split",
		"split --langs de-en test.de,mono.en --out new":             "has 4 lines",
	} {
		got := execute(t, "", analyzeArgs(line)...)
		assert.Equal(t, exitBadInput, got.status, line)
		assert.Contains(t, got.stderr, cause, line)
	}
	assert.NoFileExists(t, "new.de")
}
