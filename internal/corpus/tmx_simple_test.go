package corpus

import (
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/progress"
)

const simpleUnit = "\r\n<tu tuid=\"1\" o-tmf=\"a&amp;b\"><prop type=\"x\">p]</prop>\n <tuv xml:lang=\"de\"><note>n</note><seg> Tür &lt;a&gt;;\n 中 </seg></tuv>\n" +
	"<tuv lang=\"en\"><seg>&quot;door&quot; &amp;amp;</seg></tuv></tu>"

// checkSimple reports whether the scanner takes text, and fails the test if encoding/xml then disagrees with it.
func checkSimple(t *testing.T, text string) bool {
	var s simpleScanner
	_, end := s.scan(text)
	if end == 0 {
		return false
	}
	var want unit
	d := xml.NewDecoder(strings.NewReader(text))
	require.NoError(t, d.Decode(&want), "%q", text)
	require.Equal(t, want, unit{s.variants}, "%q", text)
	require.EqualValues(t, d.InputOffset(), end, "%q", text)
	return true
}

func TestSimpleUnitsAreThoseOfTheXMLDecoder(t *testing.T) {
	require.True(t, checkSimple(t, simpleUnit))
	random, taken := rand.New(rand.NewPCG(1, 2)), 0
	edits := strings.Split("|<|>|&|;|\"|'|/|:|-| |\r|\n|\x00|\x7f|\xc3|]]>|\u0308|\ufffe|\ufeff|\u0085|&#10;|&nbsp;|&lt;|x| lang=\"fr\"| xmlns=\"x\"|<seg>b</seg>|<ph/>|<!---->", "|")
	for range 20_000 {
		text := simpleUnit
		for range 1 + random.IntN(2) {
			at := random.IntN(len(text))
			text = text[:at] + edits[random.IntN(len(edits))] + text[min(at+random.IntN(3), len(text)):]
		}
		if checkSimple(t, text) {
			taken++
		}
	}
	require.Greater(t, taken, 1000)
}

func FuzzSimpleUnit(f *testing.F) {
	f.Add(simpleUnit)
	f.Fuzz(func(t *testing.T, text string) { checkSimple(t, text) })
}

func TestLinesAreCountedAcrossSimpleUnitsAndBlocks(t *testing.T) {
	const units = 3 * blockBytes / len(simpleUnit)
	start, line := "<tmx><header/><body>"+strings.Repeat(simpleUnit, units), 1+units*strings.Count(simpleUnit, "\n")
	var log strings.Builder
	pairs := all(t, ReadPairs(progress.With(t.Context(), &log), Options{}, save(t, "a.tmx", start+"\n<tu>\n</tu></body></tmx>"), deEn))
	require.Equal(t, slices.Repeat([][2]string{{"Tür <a>; 中", `"door" &amp;`}}, units), pairs)
	require.Contains(t, log.String(), fmt.Sprintf("(first: line %d)", line+1))
	refused(t, ReadPairs(t.Context(), Options{}, save(t, "a.tmx", start+"\n\n</tmx>"), deEn), fmt.Sprintf("a.tmx:%d:", line+2))
}
