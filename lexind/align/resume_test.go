package align

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/godali/godali/internal/resume/resumetest"
	"github.com/godali/godali/internal/seq"
)

func TestStoppedTrainingResumesToTheSameLinks(t *testing.T) {
	pairs, _ := generated(600)
	var got *Alignment
	work := func(ctx context.Context) (err error) {
		got, err = Train(ctx, seq.Of(pairs...), Options{Threads: 1})
		return err
	}
	asks := resumetest.Asks(t, work)
	want, reading := got, int64(len(pairs))
	resumetest.Chain(t, 0, reading+(asks-reading)/3, work)
	assert.Equal(t, pharaoh(t, want), pharaoh(t, got))
	assert.Equal(t, seedOf(t, want), seedOf(t, got))
}
