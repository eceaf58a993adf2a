package resume_test

import (
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/resume"
	"github.com/godali/godali/internal/resume/resumetest"
)

type loop struct {
	step int64
	rows [][]float32
}

func (l *loop) state(f *resume.File) {
	resume.Value(f, &l.step)
	resume.Slices(f, &l.rows)
}

func TestOnlyASoundStateIsRestored(t *testing.T) {
	dir, log, saved := t.TempDir(), new(strings.Builder), loop{7, [][]float32{{1, 2}, nil, {3}}}
	ctx, path := resume.With(progress.With(t.Context(), log), dir), filepath.Join(dir, "resume", "loop")
	load := func() (l loop, found bool) {
		found, err := resume.Load(ctx, "loop", l.state)
		require.NoError(t, err)
		return l, found
	}
	require.NoError(t, resume.Keep(ctx, "loop", saved.state))
	assert.NoFileExists(t, path, "it is not due")
	require.NoError(t, resume.Save(ctx, "loop", saved.state))
	got, _ := load()
	assert.Equal(t, saved, got)
	_, err := resume.Load(ctx, "loop", func(f *resume.File) { resume.Value(f, new(int64)) })
	require.ErrorContains(t, err, path)

	sound, err := os.ReadFile(path)
	require.NoError(t, err)
	newer := []byte(strings.Replace(string(sound[:len(sound)-4]), "resume ", "resume 9", 1))
	unsound := [][]byte{binary.NativeEndian.AppendUint32(newer, crc32.ChecksumIEEE(newer))}
	for i := range sound {
		flipped := slices.Clone(sound)
		flipped[i] ^= 1
		unsound = append(unsound, flipped, sound[:i])
	}
	for _, data := range unsound {
		require.NoError(t, os.WriteFile(path, data, 0o600))
		got, found := load()
		require.False(t, found)
		require.Zero(t, got)
		require.NoFileExists(t, path)
	}
	assert.Equal(t, len(unsound), strings.Count(log.String(), "damaged or of another version"))
}

func TestResumedLinesKeepTheirWindows(t *testing.T) {
	var got []string
	work := func(ctx context.Context) error {
		lines := func(yield func(string, error) bool) {
			for i := range 100 {
				if !yield(fmt.Sprint(i), nil) {
					return
				}
			}
		}
		// Each answer shows the window that it was made in. Some lines end theirs early, as long ones do.
		convert := func(lines corpus.Lines) corpus.Lines {
			return func(yield func(string, error) bool) {
				var window []string
				read := 0
				for line, err := range lines {
					if err == nil {
						err = ctx.Err()
					}
					if err != nil {
						yield("", err)
						return
					}
					if window, read = append(window, line), read+1; read%7 == 0 || strings.HasSuffix(line, "9") {
						for _, line := range window {
							yield(fmt.Sprint(line, window), nil)
						}
						window = nil
					}
				}
			}
		}
		got = nil
		for line, err := range resume.Lines(ctx, lines, 7, convert) {
			if err != nil {
				return err
			}
			got = append(got, line)
		}
		return nil
	}
	require.NoError(t, work(t.Context()))
	want := got
	require.Len(t, want, 100)
	for _, every := range []time.Duration{0, time.Hour} {
		for asks := int64(20); asks < 28; asks++ {
			resumetest.Chain(t, every, asks, work)
			require.Equal(t, want, got)
		}
	}
}
