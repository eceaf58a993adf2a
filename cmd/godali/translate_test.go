package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/gonmt"
)

const countingModel = "../../gonmt/testdata/model-v1"

func TestTranslateWritesNBestListsWithAGlossary(t *testing.T) {
	terms := tempFile(t, "terms.tsv", "Drei\tfour five\n")
	printed := succeed(t, "zwei\ndrei eins\n", "translate", countingModel, countingModel, "--n-best", "2", "--glossary", terms, "--threads", "1")
	lines := strings.Split(strings.TrimSuffix(printed, "\n"), "\n")
	require.Len(t, lines, 2)
	for i, want := range []string{"two", "four five"} {
		var got struct {
			Line         int
			Translations []gonmt.Translation
		}
		require.NoError(t, json.Unmarshal([]byte(lines[i]), &got))
		assert.Equal(t, i+1, got.Line)
		require.Len(t, got.Translations, 2)
		assert.Contains(t, got.Translations[0].Text, want)
		assert.Negative(t, got.Translations[0].LogProbability)
	}
}

func TestTranslateNeverCutsAMegabyteLineShort(t *testing.T) {
	sentence := "eins zwei" + strings.Repeat(" ", 4000)
	printed := succeed(t, strings.Repeat(sentence, 270)+"sechs\n\ndrei\n", "translate", countingModel, "--beam", "1", "--threads", "1")
	assert.Equal(t, strings.Repeat("one two ", 270)+"six\n\nthree\n", printed)
}

func TestTranslateRefusesBadFlags(t *testing.T) {
	for message, flags := range map[string][]string{
		"--beam must be above 0":       {"--beam", "0"},
		"--length-cap must be above 0": {"--length-cap", "0"},
		"1 to 2 entries":               {"--beam", "2", "--n-best", "3"},
		"length penalty":               {"--length-penalty", "NaN"},
		"a batch must be":              {"--batch-sentences", "-1"},
		"bf16 or int8":                 {"--precision", "int4"},
		"is empty":                     {"--glossary", tempFile(t, "empty.tsv", "")},
		"needs a file":                 {"--glossary", "-"},
	} {
		got := execute(t, "eins\n", append([]string{"translate", countingModel}, flags...)...)
		assert.Equal(t, exitBadInput, got.status, message)
		assert.Contains(t, got.stderr, message)
	}
}
