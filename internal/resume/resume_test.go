package resume_test

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"iter"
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
	"github.com/godali/godali/internal/seq"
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
			untilStopped := func(yield func(string, error) bool) {
				for line, err := range lines {
					if !yield(line, cmp.Or(err, ctx.Err())) {
						return
					}
				}
			}
			nines := func(line string) (string, int) { return line, strings.Count(line, "9") }
			windows := corpus.Windows(ctx, untilStopped, corpus.WindowLimit{Lines: 7, Weight: 1}, nines)
			return seq.FlatMap(windows, func(window []string) iter.Seq[string] {
				return slices.Values(slices.Repeat([]string{fmt.Sprint(window)}, len(window)))
			})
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
