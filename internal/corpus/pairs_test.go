package corpus

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/godali/godali/internal/fault"
)

var (
	deEn     = [2]string{"de", "en"}
	twoPairs = [][2]string{{"Die Tür ist zu.", "The door is shut."}, {`Sag "ja"`, `Say "yes"`}}
)

const memory = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE tmx SYSTEM "tmx14.dtd">
<tmx version="1.4"><header srclang="en"/><body>
<tu><prop type="x">note</prop>
  <tuv xml:lang="fr"><seg>La porte.</seg></tuv>
  <tuv xml:lang="EN-GB"><seg>The <bpt i="1">&lt;b&gt;</bpt>door<ept i="1">&lt;/b&gt;</ept> is
     shut.</seg></tuv>
  <tuv xml:lang="de_DE"><seg>Die <hi>Tür</hi> ist zu.<ph x="1"/></seg></tuv></tu>
<tu><tuv xml:lang="de"><seg>Allein</seg></tuv></tu>
<tu><tuv lang="deu"><seg>Sag &quot;ja&quot;</seg></tuv><tuv lang="en"><seg><![CDATA[Say "yes"]]></seg></tuv></tu>
</body></tmx>`

func saveHere(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, content := range files {
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
}

func TestTwoFiles(t *testing.T) {
	saveHere(t, map[string]string{
		"a.de": "eins\n\ndr\xfcei\nvier\n", "a.en.gz": gzipped(t, "one\ntwo\nthree\nfour"),
		"short.de": "eins\n", "short.en": "one\ntwo\nthree\n", "only.en": "one\n",
		"twice.de": "", "twice.de.zst": "", "empty.de": "", "empty.en": "",
	})
	read := func(spec string) Pairs { return ReadPairs(t.Context(), Options{SkipInvalid: true}, spec, deEn) }
	for _, spec := range []string{"a", "a.", "a.de,a.en.gz"} {
		assert.Equal(t, [][2]string{{"eins", "one"}, {"", "two"}, {"", "three"}, {"vier", "four"}}, all(t, read(spec)))
	}
	assert.Equal(t, []string{"one", "two", "three", "four"}, all(t, Side(read("a"), 1)))
	refused(t, read("short"), "short.de has 1 lines", "short.en has 3")
	refused(t, read("only"), "no de side")
	refused(t, read("absent"), "absent.de")
	refused(t, read("a.de,absent"), "no file absent")
	refused(t, read("twice"), "twice.de.zst")
	refused(t, read("empty"), "are empty")
	refused(t, read("short.en"), "prefix")
	refused(t, read("-,-"), "one pipe")

	for _, spec := range []string{"only", ",only.en"} {
		paths, err := MonoFiles(spec, deEn)
		require.NoError(t, err)
		assert.Equal(t, [2]string{"", "only.en"}, paths)
	}
	_, err := MonoFiles("only.en", deEn)
	require.ErrorContains(t, err, ",only.en for en")
}

func TestOneFile(t *testing.T) {
	table := func(header, row string) string {
		for _, p := range twoPairs {
			header += strings.NewReplacer("DE", p[0], "EN", p[1]).Replace(row) + "\n"
		}
		return header
	}
	for name, content := range map[string]string{
		"TSV":                 table("", "DE\tEN"),
		"header":              table("de\ten\n", "DE\tEN"),
		"header of regions":   table("id\ten-US\tfr\tde_DE\n", "7\tEN\tnon\tDE"),
		"header of names":     table("Englisch\tGerman\n", "EN\tDE"),
		"header of roles":     table("Source text\ttarget\n", "DE\tEN"),
		"title over a header": table("My corpus\t\n\nde\ten\n", "DE\tEN"),
		"extra columns":       table("", "DE\tEN\tchecked twice"),
		"numbers and links":   table("", "1.05\thttps://example.org/a\tDE\t77\tEN"),
		"spreadsheet":         "Die Tür ist zu.\tThe door is shut.\r\n\"Sag \"\"ja\"\"\"\t\"Say \"\"yes\"\"\"\r\n",
		"every cell quoted":   `"Die Tür ist zu."	"The door is shut."` + "\n" + `"Sag ""ja"""	"Say ""yes"""`,
		"TMX":                 memory,
		"TMX in UTF-16":       encoded(t, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), strings.Replace(memory, "UTF-8", "UTF-16", 1)),
		"TMX in Latin-1":      encoded(t, charmap.ISO8859_1, strings.Replace(memory, "UTF-8", "ISO-8859-1", 1)),
		"TMX in gzip":         gzipped(t, memory),
	} {
		t.Run(name, func(t *testing.T) {
			for _, skip := range []bool{false, true} {
				assert.Equal(t, twoPairs, all(t, ReadPairs(t.Context(), Options{SkipInvalid: skip}, save(t, "corpus", content), deEn)))
			}
		})
	}
}

func TestBadRowsKeepTheirPlace(t *testing.T) {
	path := save(t, "c.tsv", "\"Ja.\"\t\"Yes.\"\n\nkein Tab\n\xff\tx\nes\tit\n\"a\tb\"\tc\n")
	assert.Equal(t, [][2]string{{`"Ja."`, `"Yes."`}, {}, {}, {}, {"es", "it"}, {"a\tb", "c"}},
		all(t, ReadPairs(t.Context(), Options{SkipInvalid: true}, path, deEn)))

	path = save(t, "c.tmx", strings.Replace(memory, "ü", "\xfc", 1))
	assert.Equal(t, [][2]string{{}, twoPairs[1]}, all(t, ReadPairs(t.Context(), Options{SkipInvalid: true}, path, deEn)))
	refused(t, ReadPairs(t.Context(), Options{}, path, deEn), "c.tmx:8", "--skip-invalid")
}

func TestOneFileErrorsSayWhatWasFound(t *testing.T) {
	for want, content := range map[string]string{
		"corpus:2: 1 tab-separated":  "a\tb\nno tab\n",
		`names ["de" "fr"]`:          "de\tfr\nja\toui\n",
		"rows end in CR":             "de\ten\rja\tyes\r",
		"no sentence pairs in":       "de\ten\n",
		"without tab-separated text": "ja yes\n",
		"found: EN-GB, en, fr, nl":   strings.NewReplacer("de_DE", "nl", `"de"`, `"nl"`, "deu", "nl").Replace(memory),
		"corpus:10: not valid TMX":   memory[:len(memory)-30],
	} {
		refused(t, ReadPairs(t.Context(), Options{}, save(t, "corpus", content), deEn), want)
	}
}

func TestParseLangs(t *testing.T) {
	langs, err := ParseLangs("pt_BR-en")
	require.NoError(t, err)
	assert.Equal(t, [2]string{"pt_BR", "en"}, langs)
	for _, bad := range []string{"", "de", "de-de", "de-en-fr", "../x-en"} {
		_, err := ParseLangs(bad)
		require.ErrorIs(t, err, fault.ErrInput, bad)
	}
}
