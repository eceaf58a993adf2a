package embed

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/godali/godali/internal/resume/resumetest"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/lexind/vectors"
)

func TestStoppedTrainingResumesToTheSameBits(t *testing.T) {
	lines, _ := topical(1500, 100, 100) // more rows than are saved at a time
	long := ""
	for _, line := range lines[:50] { // is cut between batches
		long += line
	}
	var got *vectors.Vectors
	dev := open(t, 1)
	work := func(ctx context.Context) (err error) {
		got, err = Train(ctx, dev, seq.Of(append(lines, long, long)...), Options{Dim: 20, Epochs: 3, MinCount: 1, Subsample: 0.01})
		return err
	}
	asks := resumetest.Asks(t, work)
	want, reading := got, int64(len(lines)+2)
	for _, parts := range []int64{2, 7, 23} {
		resumetest.Chain(t, time.Hour, reading+(asks-reading)/parts, work)
		assert.Equal(t, want, got)
	}
}
