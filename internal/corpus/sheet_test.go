package corpus

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/godali/godali/internal/progress"
)

func TestTablesAsSpreadsheetsSaveThem(t *testing.T) {
	want := [][2]string{{"Ja, bitte.", "Yes; please."}, {"Nein", "No"}}
	for name, content := range map[string]string{
		"commas are quoted":     "\"Ja, bitte.\"\tYes; please.\r\nNein\tNo\r\n",
		"semicolons are quoted": "Ja, bitte.\t\"Yes; please.\"\r\nNein\tNo\r\n",
		"under a header":        "de\ten\r\n\"Ja, bitte.\"\tYes; please.\r\nNein\tNo\r\n",
		"empty columns":         "\tJa, bitte.\tYes; please.\t\t\r\n\tNein\tNo\t\t\t\r\n",
		"all quoted, and empty": "\"Ja, bitte.\"\t\"Yes; please.\"\t\n\"Nein\"\t\"No\"\t\n",
		"decimal commas":        "Score\tde\ten\r\n0,5\tJa, bitte.\tYes; please.\r\n1\tNein\tNo\r\n",
	} {
		var log strings.Builder
		assert.Equal(t, want, all(t, ReadPairs(progress.With(t.Context(), &log), Options{}, save(t, "table", content), deEn)), name)
		assert.Empty(t, log.String(), name)
	}
	assert.Equal(t, append(want, [2]string{}), all(t, ReadPairs(t.Context(), Options{},
		save(t, "table", "97,5%\tJa, bitte.\tYes; please.\r\n1%\tNein\tNo\r\n\t\t\r\n"), deEn)), "an empty row is a blank pair")
}

func TestQuotationMarksThatNoSpreadsheetPutAreText(t *testing.T) {
	for _, other := range []string{"Gut, danke\tFine", "\"Gut\"\tFine", "Sag \"ja\"\tFine"} {
		pairs := all(t, ReadPairs(t.Context(), Options{}, save(t, "table", "\"Ja, bitte.\"\tYes\n"+other), deEn))
		assert.Equal(t, `"Ja, bitte."`, pairs[0][0], other)
	}
}

func TestWhatASpreadsheetSavesOtherwiseIsNamed(t *testing.T) {
	for content, want := range map[string]string{
		"\"Ja, bitte.\",Yes\r\nNein,No\r\n":       "looks like CSV",
		"\ufeffJa, bitte.;Yes\r\nNein;No\r\n":     "looks like CSV",
		"a\tb\r\n\"one\ntwo\"\tc\r\n":             "table:2: 1 tab-separated column(s) where 2 are needed; " + BrokenCellHint,
		"a\t\"one\ntwo\"\r\n":                     "table:2: 1 tab-separated column(s) where 2 are needed; " + BrokenCellHint,
		"PK\x03\x04\x14\x00[Content_Types].xml":   "Office file",
		"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\x00":    "Office file",
		"j\x00a\x00\t\x00y\x00e\x00s\x00\n\x00":   "UTF-16 without a byte-order mark",
		"\x00j\x00a\x00\t\x00y\x00e\x00s\x00\n":   "UTF-16 without a byte-order mark",
		"ja\tyes\r\nT\xfcr\t\x93door\x94\r\n\r\n": "table:2: not valid UTF-8",
	} {
		refused(t, ReadPairs(t.Context(), Options{}, save(t, "table", content), deEn), want)
	}
}

func TestIsHeader(t *testing.T) {
	for row, want := range map[string]bool{
		"Source|Target": true, "DE|en-US": true, "German|English": true, "Deutsch|Englisch": true, "Allemand|Français": true,
		"Deutsch|German": false, "Englisch|English": false, "in|in": false, "Quelle|source": false, "Haus|house": false, "|": false,
	} {
		source, target, _ := strings.Cut(row, "|")
		assert.Equal(t, want, IsHeader(source, target), row)
	}
}
