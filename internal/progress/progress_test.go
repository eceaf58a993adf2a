package progress

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestLogGivesRateAndTimeLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		task := Start(With(t.Context(), &log), "training", 100_000, "tokens")
		task.Resume(34_000)
		task.Add(22_000)
		task.Note("loss 3.1")
		time.Sleep(22 * time.Second)
		task.Add(44_000)
		task.Done()
		task.Done()
		assert.Equal(t, "training: 56k/100k tokens, 2k/s, 22s left, loss 3.1\n"+
			"training: 100k/100k tokens, 3k/s, 22s, loss 3.1\n", log.String())
	})
}

func TestBriefWorkIsNotReported(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		ctx := With(t.Context(), &log)
		Start(ctx, "reading", 0, "lines").Done()
		Warnf(ctx, "%s", "100%d")
		Logf(t.Context(), "dropped")
		assert.Equal(t, "warning: 100%d\n", log.String())
	})
}

func TestLinesSurviveABar(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		ctx := context.WithValue(t.Context(), contextKey{}, &reporter{w: &screen, terminal: true})
		task := Start(ctx, "aligning", 10, "pairs")
		time.Sleep(2 * time.Second)
		task.Add(10)
		Logf(ctx, "last words")
		task.Done()
		assert.Contains(t, screen.String(), "last words\n")
		assert.Contains(t, screen.String(), "aligning: 10/10 pairs, 5/s, 2s\n")
	})
}
