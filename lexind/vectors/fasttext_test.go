package vectors_test

import (
	"encoding/binary"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind/vectors"
)

// Offsets in a model's header.
const (
	versionAt = 4
	dimAt     = 8
	modelAt   = 36
	bucketsAt = 40
	entriesAt = 64
	prunedAt  = 84
)

// fastText returns a model without n-grams or an output matrix.
func fastText(v *vectors.Vectors) string {
	le, words := binary.LittleEndian, int32(len(v.Words))
	return raw(le, []int32{793712314, 12, int32(v.Dim), 5, 5, 1, 5, 1, 2, 2, 0, 3, 0, 100, 0, 0, words, words, 0, 0, 0, -1, -1}) +
		strings.Join(append(v.Words[:words:words], ""), "\x00"+raw(le, int64(1))+"\x00") +
		"\x00" + raw(le, []int64{int64(words), int64(v.Dim)}) + raw(le, v.Data)
}

func overwrite(contents string, at int, value any) string {
	patch := raw(binary.LittleEndian, value)
	return contents[:at] + patch + contents[at+len(patch):]
}

// realModel is what fastText 0.9.3 saved after train_unsupervised(dim=3, bucket=97, minn=1, maxn=4, minCount=1).
// fasttext.vec, beside it, holds the result of get_word_vector for each word.
func realModel(t testing.TB) string {
	contents, err := os.ReadFile("testdata/fasttext.bin")
	require.NoError(t, err)
	return string(contents)
}

func TestFastTextVectorsEqualItsOwn(t *testing.T) {
	for _, maxWords := range []int{0, 1, 4} {
		want, err := vectors.Read(t.Context(), "testdata/fasttext.vec", maxWords)
		require.NoError(t, err)
		for _, contents := range []string{realModel(t), gzipped(realModel(t))} {
			got, err := vectors.Read(t.Context(), save(t, contents), maxWords)
			require.NoError(t, err)
			assert.Equal(t, want.Words, got.Words)
			assert.InDeltaSlice(t, want.Data, got.Data, 1e-6)
		}
	}
}

// In this model a bucket's row holds the bucket's number, so a vector is the mean of its hashes.
func TestFastTextReadsBucketsFarApart(t *testing.T) {
	const buckets = 2_000_000
	rows := make([]float32, 2+buckets)
	for bucket := range buckets {
		rows[2+bucket] = float32(bucket)
	}
	model := fastText(&vectors.Vectors{Words: []string{"中", "</s>"}, Dim: 1})
	model = overwrite(overwrite(model, bucketsAt, []int32{buckets, 1, 1}), len(model)-16, int64(len(rows))) + raw(binary.LittleEndian, rows)
	for _, c := range []struct {
		contents string
		want     float32
	}{
		{model, 512628.0 / 2},
		{gzipped(model), 512628.0 / 2},
		{overwrite(overwrite(model, versionAt, int32(11)), modelAt, int32(3)), 0}, // old classifiers have no n-grams
	} {
		got, err := vectors.Read(t.Context(), save(t, c.contents), 0)
		require.NoError(t, err)
		assert.Equal(t, []float32{c.want, 0}, got.Data)
	}
}

func TestFastTextLabelsAreNotWords(t *testing.T) {
	model := fastText(&vectors.Vectors{Words: []string{"a", "__label__x"}, Dim: 1})
	model = overwrite(overwrite(model, entriesAt, []int32{2, 1, 1}), len(model)-16, int64(1)) + raw(binary.LittleEndian, float32(3))
	got, err := vectors.Read(t.Context(), save(t, model), 0)
	require.NoError(t, err)
	assert.Equal(t, &vectors.Vectors{Words: []string{"a"}, Dim: 1, Data: []float32{3}}, got)
}

func TestBadFastTextModels(t *testing.T) {
	small := fastText(&vectors.Vectors{Words: []string{"a"}, Dim: 1, Data: []float32{1}})
	for contents, message := range map[string]string{
		small[:50]:                                           "ends within its header",
		small[:93]:                                           "the file holds fewer",
		realModel(t)[:900]:                                   "the file holds fewer",
		gzipped(realModel(t)[:900]):                          "the file holds fewer",
		overwrite(small, versionAt, int32(13)):               "version 13",
		overwrite(small, dimAt, int32(-1)):                   "-1 dimensions",
		overwrite(small, dimAt, int32(2)):                    "its matrix is 1 x 1, but its header says 1 x 2",
		overwrite(small, prunedAt, int64(0)):                 "quantised",
		overwrite(small, len(small)-21, true):                "quantised",
		overwrite(small, len(small)-4, float32(math.Inf(1))): `the vector of "a" is not finite`,
	} {
		path := save(t, contents)
		_, err := vectors.Read(t.Context(), path, 0)
		require.ErrorIs(t, err, fault.ErrInput, message)
		assert.Contains(t, err.Error(), message)
		assert.Contains(t, err.Error(), path)
	}
}

// Here too a row holds its bucket's number, and the n-grams are single letters, whose buckets lie in two blocks.
func TestFastTextSumsAcrossBlocks(t *testing.T) {
	const buckets, dim = 5003, 1024
	words := []string{"abcdefghijklmnopqrstuvwxyz", "a", "zz", "quick"}
	rows := make([]float32, len(words)*dim, (len(words)+buckets)*dim)
	for bucket := range buckets {
		rows = append(rows, slices.Repeat([]float32{float32(bucket)}, dim)...)
	}
	model := fastText(&vectors.Vectors{Words: words, Dim: dim})
	model = overwrite(overwrite(model, bucketsAt, []int32{buckets, 1, 1}), len(model)-16, int64(len(rows)/dim)) + raw(binary.LittleEndian, rows)
	got, err := vectors.Read(t.Context(), save(t, model), 0)
	require.NoError(t, err)
	for i, word := range words {
		var sum uint32
		for _, letter := range []byte(word) {
			sum += (2166136261 ^ uint32(letter)) * 16777619 % buckets
		}
		assert.InDeltaSlice(t, slices.Repeat([]float32{float32(sum) / float32(1+len(word))}, dim), got.Row(i), 1e-3, word)
	}
}
