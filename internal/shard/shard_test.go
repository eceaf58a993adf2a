package shard

import (
	"bytes"
	"context"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

func jobOf(letters string) LineJob {
	return LineJob{Settings{"command": "number"}, func(yield func(string, error) bool) {
		for _, r := range letters {
			if !yield(string(r), nil) {
				return
			}
		}
	}, 2}
}

// work numbers a shard's lines, is stopped at the line "stop", and returns those that it answered.
func work(ctx context.Context, j LineJob, t Task, stop string) (answered string, _ error) {
	err := j.Run(ctx, t, "fp32", func(lines corpus.Lines, number func(int) int) iter.Seq2[[]byte, error] {
		return func(yield func([]byte, error) bool) {
			for line, err := range lines {
				if line == stop {
					err = context.Canceled
				}
				if !yield(fmt.Appendf(nil, "%d%s ", number(len(answered)), line), err) {
					return
				}
				answered += line
			}
		}
	})
	return answered, err
}

func merged(ctx context.Context, j LineJob, dir string) (string, error) {
	var out strings.Builder
	err := j.Merge(ctx, dir, &out)
	return out.String(), err
}

func finished(t *testing.T, j LineJob, count int) (dir string) {
	t.Helper()
	dir = filepath.Join(t.TempDir(), "parts")
	var tasks sync.WaitGroup
	for i := range count {
		tasks.Go(func() {
			_, err := work(t.Context(), j, Task{dir, i + 1, count}, "")
			assert.NoError(t, err)
		})
	}
	tasks.Wait()
	return dir
}

func TestAnyNumberOfShardsGivesTheSameText(t *testing.T) {
	for letters, want := range map[string]string{"": "", "abcd": "1a 2b 3c 4d ", "ab\rdefg": "1a 2b 3\r 4d 5e 6f 7g "} {
		for _, count := range []int{1, 2, 5} {
			got, err := merged(t.Context(), jobOf(letters), finished(t, jobOf(letters), count))
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
	}
}

func TestAStoppedShardResumesAndAFinishedOneIsLeft(t *testing.T) {
	j, dir := jobOf("abcdefghi"), t.TempDir()
	_, err := work(t.Context(), j, Task{dir, 1, 2}, "f")
	require.ErrorIs(t, err, context.Canceled)
	_, err = merged(t.Context(), j, dir)
	require.ErrorContains(t, err, "lines-1-of-2.shard is unfinished")
	require.ErrorContains(t, err, "lines-2-of-2.shard is missing")
	for i, want := range []string{"efi", "cdgh", "", ""} {
		answered, err := work(t.Context(), j, Task{dir, i%2 + 1, 2}, "")
		require.NoError(t, err)
		assert.Equal(t, want, answered)
	}
	got, err := merged(t.Context(), j, dir)
	require.NoError(t, err)
	assert.Equal(t, "1a 2b 3c 4d 5e 6f 7g 8h 9i ", got)
}

func TestNoCutOrChangedByteIsMerged(t *testing.T) {
	j := jobOf("abcdefg")
	dir := finished(t, j, 2)
	path := filepath.Join(dir, "lines-2-of-2.shard")
	sound, err := os.ReadFile(path)
	require.NoError(t, err)
	for at := range sound {
		changed := bytes.Clone(sound)
		changed[at] ^= 0x20
		for _, data := range [][]byte{sound[:at], changed, append(bytes.Clone(sound), 0)} {
			require.NoError(t, os.WriteFile(path, data, 0o600))
			got, err := merged(t.Context(), j, dir)
			require.ErrorIs(t, err, fault.ErrInput)
			require.ErrorContains(t, err, "shard 2/2: "+path)
			require.Empty(t, got)
			if at > bytes.IndexByte(sound, '\n') && at%5 == 0 {
				_, err = work(t.Context(), j, Task{dir, 2, 2}, "")
				require.NoError(t, err)
				mended, err := os.ReadFile(path)
				require.NoError(t, err)
				require.Equal(t, sound, mended)
			}
		}
	}
}

func TestFilesOfOtherJobsAreRefusedAndKept(t *testing.T) {
	j := jobOf("abcd")
	dir, other := finished(t, j, 2), finished(t, jobOf("abcx"), 2)
	_, err := work(t.Context(), jobOf("abcx"), Task{dir, 1, 3}, "")
	require.ErrorContains(t, err, `plan.shard was made with other input; the number of shards "2", not "3"`)
	_, err = Task{other, 1, 2}.Join(t.Context(), Settings{"command": "number"}, "bf16")
	require.ErrorContains(t, err, "the arithmetic")

	read := func(dir, name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		return string(data)
	}
	const first = "lines-1-of-2.shard"
	for want, data := range map[string]string{
		"other input": read(other, first), "the name": read(dir, "lines-2-of-2.shard"), "is not a shard": "my notes\n",
		"has version 2": strings.Replace(read(dir, first), `"version":1`, `"version":2`, 1),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, first), []byte(data), 0o600))
		_, err = merged(t.Context(), j, dir)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, first)
		_, err = work(t.Context(), j, Task{dir, 1, 2}, "")
		require.ErrorContains(t, err, want)
		assert.Equal(t, data, read(dir, first))
	}
}

func TestLocksArePerShard(t *testing.T) {
	f, err := Task{t.TempDir(), 1, 2}.Join(t.Context(), nil, "fp32")
	require.NoError(t, err)
	nothing := func(*Writer) error { return nil }
	require.NoError(t, f.Make(t.Context(), f.Name("a", 1), func(*Writer) error {
		require.ErrorContains(t, f.Make(t.Context(), f.Name("a", 1), nothing), "another process is making")
		return f.Make(t.Context(), f.Name("a", 2), nothing)
	}))
}
