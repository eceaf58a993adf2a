package adapt

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/resume"
)

// A stopWhenSaved reads the log of a run, has one stage save at every chance, and is cancelled once that has saved a state.
type stopWhenSaved struct {
	context.Context
	log          *strings.Builder
	stage, state string
	pattern      string
}

func (c *stopWhenSaved) Write(line []byte) (int, error) {
	if string(line) == "["+c.stage+"] started\n" {
		resume.Every, c.pattern = 0, c.state
	}
	return c.log.Write(line)
}

func (c *stopWhenSaved) Err() error {
	if saved, _ := filepath.Glob(c.pattern); len(saved) > 0 {
		return context.Canceled
	}
	return nil
}

func TestEachLongStageCarriesOnFromInside(t *testing.T) {
	f := newFixture(t, 160)
	f.Method, f.Until, f.VectorEpochs = "dali+bt", "pseudo", 1
	f.write(f.Mono+".en", f.read(f.Mono+".en")+strings.Repeat("Dogs.\n", 2100)) // more than a window
	f.run()
	want := f.read(lexiconName) + f.read("pseudo.de")

	f.Out = t.TempDir()
	usual, log := resume.Every, new(strings.Builder)
	for _, s := range [][2]string{{"align", "alignment"}, {"vectors-en", "vectors"}, {"lexicon", "ranking"}, {"back-translate", "lines-0"}} {
		stop := &stopWhenSaved{Context: t.Context(), log: log, stage: s[0], state: f.path("stages/" + s[0] + "-*/resume/" + s[1])}
		_, err := Run(progress.With(stop, stop), f.dev, f.Options)
		resume.Every = usual
		require.ErrorIs(t, err, context.Canceled, s[0])
	}
	_, err := Run(progress.With(t.Context(), log), f.dev, f.Options)
	require.NoError(t, err)
	assert.Equal(t, want, f.read(lexiconName)+f.read("pseudo.de"))
	assert.Equal(t, 4, strings.Count(log.String(), "resuming after"), log)
	assert.Contains(t, log.String(), "resuming after line 2048")
	left, _ := filepath.Glob(f.path("stages/*/resume"))
	assert.Empty(t, left)
}

func TestAStagesSecondsAddUp(t *testing.T) {
	const pause = 30 * time.Millisecond
	dir := t.TempDir()
	for runs := 1.0; runs <= 3; runs++ {
		ctx, cancel := context.WithCancel(t.Context())
		seconds, err := timed(ctx, dir, func() error { time.Sleep(pause); cancel(); return ctx.Err() })
		cancel()
		require.ErrorIs(t, err, context.Canceled)
		assert.GreaterOrEqual(t, seconds, runs*pause.Seconds())
	}
}
