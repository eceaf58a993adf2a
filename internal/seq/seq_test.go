package seq

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAnErrorPassesThroughAndComesLast(t *testing.T) {
	broken := func(yield func(string, error) bool) { yield("", io.ErrClosedPipe) }
	words := FlatMap(Concat(Of("a bb", ""), Of("ccc"), broken, Of("unread")), strings.FieldsSeq)
	lengths := Map(Filter(words, func(word string) bool { return len(word) > 1 }), func(word string) int { return len(word) })
	want := []any{2, nil, 3, nil, 0, io.ErrClosedPipe}
	for stop := 2; stop <= len(want)+2; stop += 2 {
		var got []any
		for n, err := range lengths {
			if got = append(got, n, err); len(got) == stop {
				break
			}
		}
		assert.Equal(t, want[:min(stop, len(want))], got)
	}
}
