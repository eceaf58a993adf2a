package corpus

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/unicode/norm"
)

func TestBlocksGiveWhatEachLineWouldAlone(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	random := rand.New(rand.NewPCG(1, 2))
	common := []string{"a", "word ", "ü", "„", "中", "が", "я", "λ", "한", "\n", "\n", "\r\n"}
	rare := []string{"u\u0308", "か\u3099", "\u1100\u1161", "\u212b", "\uf900", "🙂", byteOrderMark, "\r", "\x00", strings.Repeat("long ", 300)}
	broken := []string{"\xc3", "\xe4\xb8", "\xe4a\xad", "\xed\xa0\x80", "\xc0\xaf", "\x80", "\xf4\x90\x80\x80"}
	for trial := range 8 {
		content := []byte("first\n")
		for len(content) < (blocksAhead+4)*blockBytes {
			pieces := common
			if n := random.IntN(50_000); n < trial/4 {
				pieces = broken
			} else if n < 200 {
				pieces = rare
			}
			content = append(content, pieces[random.IntN(len(pieces))]...)
		}
		var want []string
		firstBroken := 0
		for line := range strings.Lines(string(content)) {
			if !utf8.ValidString(line) {
				if line = ""; firstBroken == 0 {
					firstBroken = len(want) + 1
				}
			}
			want = append(want, norm.NFC.String(strings.TrimLeft(strings.TrimRight(line, "\r\n"), byteOrderMark)))
		}
		runtime.GOMAXPROCS(1 + trial%2)
		path, skipping := save(t, "text", string(content)), Options{SkipInvalid: true}
		require.Equal(t, want, all(t, ReadLines(t.Context(), skipping, path)))
		require.Equal(t, want, all(t, ReadLines(WithStdin(t.Context(), iotest.HalfReader(strings.NewReader(string(content)))), skipping, "-")))
		if trial >= 4 {
			refused(t, ReadLines(t.Context(), Options{}, path), fmt.Sprintf("text:%d:", firstBroken))
		}
	}
}

func TestAnAbandonedPassLeavesNoGoroutine(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(2))
	lines, before := ReadLines(t.Context(), Options{}, save(t, "text", zstded(strings.Repeat("a line\n", 4*blockBytes)))), runtime.NumGoroutine()
	for range 20 {
		for _, err := range lines {
			require.NoError(t, err)
			break
		}
	}
	require.Less(t, runtime.NumGoroutine(), before+10)
}

func TestTheLongestLineCountsItsLF(t *testing.T) {
	longest := strings.Repeat("x", MaxLineBytes-1) + "\n"
	require.Len(t, all(t, ReadLines(t.Context(), Options{}, save(t, "text", "a\n"+longest+"b"))), 3)
	refused(t, ReadLines(t.Context(), Options{}, save(t, "text", "a\nx"+longest+"b")), "text:2", "longer")
}
