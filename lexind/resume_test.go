package lexind

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/resume/resumetest"
)

func TestAStoppedRankingResumesToTheSameLexicon(t *testing.T) {
	e, _ := cognates()
	dev := openDevice(t, 1)
	var got Lexicon
	work := func(ctx context.Context) (err error) {
		got, err = Rank(ctx, dev, e)
		return err
	}
	asks := resumetest.Asks(t, work)
	want := got
	resumetest.Chain(t, 0, asks*3/4, work)
	assert.Equal(t, want, got)
}

func TestAStoppedSearchResumesToTheSameMatches(t *testing.T) {
	dev, x, y := openDevice(t, 1), spaceOf(randomVectors(1, "s", 400, 9)), spaceOf(randomVectors(2, "t", 300, 9))
	var got []match
	work := func(ctx context.Context) error {
		return run(ctx, dev, func(s *session) error {
			s.blockProducts = 16 * 16 * 128
			a, b := s.languages(s.unit(s.upload(x)), s.unit(s.upload(y)), 2)
			got = s.csls(a, b, Mutual, 5, everyWord)
			return nil
		})
	}
	asks := resumetest.Asks(t, work)
	want := got
	resumetest.Chain(t, time.Hour, asks/10, work)
	assert.NotEmpty(t, want)
	assert.Equal(t, want, got)
}

func TestStoppedAttemptsGoOnAsTheyWouldHave(t *testing.T) {
	dev, source, target := openDevice(t, 1), clustered(1, 200, 12), clustered(2, 200, 12)
	var log strings.Builder
	work := func(ctx context.Context) error {
		_, err := Map(progress.With(ctx, lineWriter{&log, "attempt "}), dev, source, target, MapOptions{Method: SelfLearning, Attempts: 3})
		if errors.Is(err, ErrNotConverged) {
			return nil
		}
		return err
	}
	asks := resumetest.Asks(t, work)
	want := log.String()
	log.Reset()
	resumetest.Chain(t, 0, asks*2/3, work)
	assert.Contains(t, want, "attempt 3: mean cosine")
	assert.Equal(t, want, log.String())
}

// A lineWriter keeps the lines with a prefix.
type lineWriter struct {
	*strings.Builder
	prefix string
}

func (w lineWriter) Write(line []byte) (int, error) {
	if strings.HasPrefix(string(line), w.prefix) {
		return w.Builder.Write(line)
	}
	return len(line), nil
}
