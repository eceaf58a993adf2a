package lexind

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/damage"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

func TestShardsMergeIntoTheLexiconOfOneProcess(t *testing.T) {
	devices := []*native.Device{openDevice(t, 1), openDevice(t, 2)}
	for _, size := range [][3]int{{2, 9, 3}, {211, 157, 21}} {
		source, target := randomVectors(1, "s", size[0], size[2]), randomVectors(2, "t", size[1], size[2])
		for i := 5; i < size[0]; i += 9 {
			copy(source.Row(i), source.Row(i/3)) // ties between shards
			clear(source.Row(i - 1))
		}
		for i, o := range []CSLSOptions{
			{}, {1, 1, Forward, nil}, {3, 12, Backward, nil}, {50, 30, Mutual, nil},
			{2, 4, Mutual, []string{"s1", "s200"}}, {2, 4, Backward, []string{"t3"}},
		} {
			want, err := CSLS(t.Context(), devices[0], source, target, o)
			require.NoError(t, err)
			dir, count := t.TempDir(), []int{5, 1, 3}[i%3]
			for round := 1; round <= 2; round++ {
				for index := count; index >= 1; index-- {
					require.NoError(t, CSLSShard(t.Context(), devices[index%2], source, target, o, Shard{dir, index, count, round}))
				}
			}
			got, err := MergeCSLS(t.Context(), source, target, o, dir)
			require.NoError(t, err)
			assert.Equal(t, want, got, fmt.Sprint(size, o))
		}
	}
}

func TestShardsOfOtherVectorsAreNeverMerged(t *testing.T) {
	dev, source, target, dir := openDevice(t, 1), randomVectors(1, "s", 30, 4), randomVectors(2, "t", 30, 4), t.TempDir()
	work := func(index, round int) error {
		return CSLSShard(t.Context(), dev, source, target, CSLSOptions{}, Shard{dir, index, 2, round})
	}
	require.NoError(t, work(1, 1))
	require.ErrorContains(t, work(1, 2), "round 1 is not complete: shard 2/2")
	require.NoError(t, work(2, 1))
	require.NoError(t, os.Truncate(filepath.Join(dir, "round1-2-of-2.shard"), 2000))
	require.ErrorContains(t, work(1, 2), "round1-2-of-2.shard is unfinished")
	require.NoError(t, work(2, 1))
	require.NoError(t, work(1, 2))
	_, err := MergeCSLS(t.Context(), source, target, CSLSOptions{}, dir)
	require.ErrorContains(t, err, "round2-2-of-2.shard is missing")
	require.NoError(t, work(2, 2))
	got, err := MergeCSLS(t.Context(), source, target, CSLSOptions{K: DefaultK, Direction: Mutual}, dir)
	require.NoError(t, err)
	want, err := CSLS(t.Context(), dev, source, target, CSLSOptions{})
	require.NoError(t, err)
	assert.Equal(t, want, got)

	target.Data[77]++
	require.ErrorContains(t, work(1, 1), "other target vectors")
	_, err = MergeCSLS(t.Context(), source, target, CSLSOptions{Top: 2}, dir)
	require.ErrorIs(t, err, fault.ErrInput)
	assert.ErrorContains(t, err, `--top "1", not "2"; other target vectors`)
}

// mendShard corrects the checksum after each record that a part's lengths lead to.
func mendShard(part []byte) {
	at := bytes.IndexByte(part, '\n') + 1
	for sum := crc32.ChecksumIEEE(part[:at]); at+12 <= len(part); at += 4 {
		end := at + 8
		if length := binary.LittleEndian.Uint64(part[at:]); length <= uint64(len(part)-at-12) {
			end += int(length)
		}
		sum, at = crc32.Update(sum, crc32.IEEETable, part[at:end]), end
		binary.LittleEndian.PutUint32(part[at:], sum)
	}
}

// FuzzShards checks that damaged parts whose checksums are right are refused, or else searched with and merged.
func FuzzShards(f *testing.F) {
	dev, source, target, o := openDevice(f, 1), randomVectors(1, "s", 9, 3), randomVectors(2, "t", 7, 3), CSLSOptions{K: 3, Top: 2}
	dir := f.TempDir()
	var folders []damage.Files
	for _, sh := range []Shard{{dir, 1, 2, 1}, {dir, 2, 2, 1}, {dir, 1, 2, 2}} {
		require.NoError(f, CSLSShard(f.Context(), dev, source, target, o, sh))
		folders = append(folders, damage.Read(f, dir))
		maps.DeleteFunc(folders[len(folders)-1], func(_ string, contents []byte) bool { return len(contents) == 0 }) // locks
	}
	damage.Fuzz(f, folders[1:], func(t *testing.T, files damage.Files) {
		for _, part := range files {
			mendShard(part)
		}
		dir := files.Write(t, t.TempDir())
		for index := 1; index <= 2; index++ {
			if err := CSLSShard(t.Context(), dev, source, target, o, Shard{dir, index, 2, 2}); err != nil {
				require.ErrorIs(t, err, fault.ErrInput)
			}
		}
		if _, err := MergeCSLS(t.Context(), source, target, o, dir); err != nil && !errors.Is(err, fault.ErrInput) {
			require.ErrorContains(t, err, "no two words")
		}
	})
}
