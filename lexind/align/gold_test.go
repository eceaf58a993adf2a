package align

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/internal/token"
)

const (
	realData    = "../../../shared/data/de-en/"
	tuningPairs = 100 // the first gold pairs, on which the model's constants were chosen
)

// A goldSet is sentence pairs and the links that people gave them: true if sure, false if possible.
type goldSet struct {
	pairs [][2]string
	links []map[Link]bool
}

func readGold(tb testing.TB) (gold goldSet) {
	tb.Helper()
	if _, err := os.Stat(realData); err != nil {
		tb.Skipf("no real corpora: %v", err)
	}
	for pair, err := range corpus.ReadPairs(tb.Context(), corpus.Options{}, realData+"gold/align", [2]string{"de", "en"}) {
		require.NoError(tb, err)
		gold.pairs = append(gold.pairs, pair)
	}
	for line, err := range corpus.ReadLines(tb.Context(), corpus.Options{}, realData+"gold/align.links") {
		require.NoError(tb, err)
		links := map[Link]bool{}
		for field := range strings.FieldsSeq(line) {
			var i, j int
			var kind rune
			_, err := fmt.Sscanf(strings.Replace(field, "p", "?", 1), "%d%c%d", &i, &kind, &j)
			require.NoError(tb, err)
			links[Link{i - 1, j - 1}] = links[Link{i - 1, j - 1}] || kind == '-'
		}
		gold.links = append(gold.links, links)
	}
	return gold
}

// withGeneral is the gold pairs, then every nth pair of the general corpus, tokenised.
func (g goldSet) withGeneral(tb testing.TB, nth int) [][2]string {
	tb.Helper()
	pairs, n := g.pairs, 0
	for pair, err := range corpus.ReadPairs(tb.Context(), corpus.Options{}, realData+"general/train", [2]string{"de", "en"}) {
		require.NoError(tb, err)
		if n++; n%nth == 0 {
			pairs = append(pairs, [2]string{strings.Join(token.Words(nil, pair[0]), " "), strings.Join(token.Words(nil, pair[1]), " ")})
		}
	}
	return pairs
}

// errorRate is the alignment error rate of gold pairs [from, to), in percent.
func (g goldSet) errorRate(a *Alignment, from, to int) float64 {
	var right, total int
	for pair := from; pair < to; pair++ {
		for _, l := range a.Links(pair) {
			total++
			if sure, possible := g.links[pair][l]; sure {
				right += 2
			} else if possible {
				right++
			}
		}
		for _, sure := range g.links[pair] {
			if sure {
				total++
			}
		}
	}
	return 100 - 100*float64(right)/float64(total)
}

func BenchmarkTrain(b *testing.B) {
	gold := readGold(b)
	pairs := gold.withGeneral(b, 1)
	for b.Loop() {
		a, err := Train(b.Context(), seq.Of(pairs...), Options{Tokenized: true})
		require.NoError(b, err)
		b.ReportMetric(gold.errorRate(a, tuningPairs, len(gold.pairs)), "AER")
	}
}
