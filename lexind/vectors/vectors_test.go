package vectors_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind/vectors"
)

func save(t testing.TB, contents string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(contents), 0o600))
	return path
}

func gzipped(contents string) string {
	var b bytes.Buffer
	z, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = io.WriteString(z, contents)
	_ = z.Close()
	return b.String()
}

func raw(order binary.ByteOrder, values any) string {
	b, _ := binary.Append(nil, order, values)
	return string(b)
}

func npy(kind, fortran, shape, values string) string {
	header := fmt.Sprintf("{'descr': '%s', 'fortran_order': %s, 'shape': %s, }\n", kind, fortran, shape)
	return "\x93NUMPY\x01\x00" + raw(binary.LittleEndian, uint16(len(header))) + header + values
}

func word2vec(v *vectors.Vectors, rowEnd string) string {
	var b strings.Builder
	fmt.Fprintf(&b, "%d %d\n", len(v.Words), v.Dim)
	for i, word := range v.Words {
		b.WriteString(word + " " + raw(binary.LittleEndian, v.Row(i)) + rowEnd)
	}
	return b.String()
}

func random(rows, dim int) *vectors.Vectors {
	rng := rand.New(rand.NewPCG(1, 2))
	v := &vectors.Vectors{Dim: dim}
	for i := range rows {
		v.Words = append(v.Words, strconv.Itoa(i))
		for range dim {
			v.Data = append(v.Data, float32(rng.NormFloat64()*math.Pow(10, -6*rng.Float64())))
		}
	}
	return v
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	const rows = "the 1 -2.5\n\u00a0 0 0\na\u2009b\xff 1e-05 3\n"
	want := &vectors.Vectors{Words: []string{"the", "\u00a0", "a\u2009b\xff"}, Dim: 2, Data: []float32{1, -2.5, 0, 0, 1e-5, 3}}
	for name, contents := range map[string]string{
		"clean":                  "3 2\n" + rows,
		"no header":              rows,
		"gzip":                   gzipped("3 2\n" + rows),
		"mark, CRLF, blanks":     "\ufeff3 2 \r\nthe 1  -2.5 \r\n\r\n\u00a0 0 0 \r\na\u2009b\xff 1e-05 3 ",
		"the first of a word":    "4 2\n" + rows + "the 7 7\n",
		"blank lines at the end": rows + "\n\n",
	} {
		got, err := vectors.Read(t.Context(), save(t, contents), 0)
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestMaxWordsCountsDistinctWordsAndStopsReading(t *testing.T) {
	got, err := vectors.Read(t.Context(), save(t, "9 1\na 1\na 2\nb 3\nbroken\n"), 2)
	require.NoError(t, err)
	assert.Equal(t, &vectors.Vectors{Words: []string{"a", "b"}, Dim: 1, Data: []float32{1, 3}}, got)
}

func TestNPYInEveryLayout(t *testing.T) {
	le, be := binary.LittleEndian, binary.BigEndian
	want := []float32{1, -2, 0.5, 0, 0x1p-24, 65504}
	for name, contents := range map[string]string{
		"16 bits":         npy("<f2", "False", "(3, 2)", raw(le, []uint16{0x3c00, 0xc000, 0x3800, 0, 1, 0x7bff})),
		"32 bits":         npy("<f4", "False", "(3, 2)", raw(le, want)),
		"64 bits":         npy("<f8", "False", "(3, 2)", raw(le, []float64{1, -2, 0.5, 0, 0x1p-24, 65504})),
		"big-endian":      npy(">f4", "False", "(3L, 2L)", raw(be, want)),
		"by column":       npy("<f8", "True", "(3, 2)", raw(le, []float64{1, 0.5, 0x1p-24, -2, 0, 65504})),
		"by column, gzip": gzipped(npy("<f4", "True", "(3, 2)", raw(le, []float32{1, 0.5, 0x1p-24, -2, 0, 65504}))),
	} {
		for maxWords, rows := range map[int]int{0: 3, 2: 2, 9: 3} {
			got, err := vectors.Read(t.Context(), save(t, contents), maxWords)
			require.NoError(t, err, name)
			assert.Equal(t, &vectors.Vectors{Words: []string{"0", "1", "2"}[:rows], Dim: 2, Data: want[:2*rows]}, got, name)
		}
	}
}

func TestBadFiles(t *testing.T) {
	le := binary.LittleEndian
	for contents, message := range map[string]string{
		"":                          "holds no vectors",
		"a 1 2\nb NaN 2\n":          `:2: value 1, "NaN", is not a finite number`,
		"a 1 2\nb 1 1e39\n":         `:2: value 2, "1e39", is not a finite number`,
		"a 1 2\nb 1.25\nc\n":        ":2: 1 values, but the vectors have 2 dimensions",
		"1 2\na 1 2 3\n":            ":2: 3 values, but",
		"1 60000\na 1 2\n":          ":2: 2 values, but",
		"1 99999999999\na 1\n":      ":1: 99999999999 dimensions",
		"a\t1\t2\n":                 "split by spaces",
		"99999999999999 2\na 1 2\n": "promises 99999999999999 words but the file holds 1",
		"1 1\na 1\nb 2\n":           ":3: the header promises only 1",

		"1 2\na 1,5 2\n":                                                  `:2: value 1, "1,5", is not a finite number`,
		"2 9\na 1\nüber 1\n":                                              ":2: 1 values, but",
		"a 1 2\nb 1 -inf\n":                                               `:2: value 2, "-inf", is not a finite number`,
		"a " + strings.Repeat("1", 17<<20):                                ":1: the line is longer than",
		"1 2\na " + raw(le, []float32{1, float32(math.NaN())}):            `row 1, "a": value 2 is not a finite`,
		"2 2\nlong-enough " + raw(le, []float32{1, 2}) + "\nb 1234":       "the file holds fewer",
		"1 2\na " + raw(le, []float32{1, 2}) + "\nb 12345678":             "more follows the 1 x 2 binary values",
		gzipped("a 1 2\n")[:20]:                                           "cut short",
		"\x93NUMPY\x01":                                                   "cannot read the .npy header",
		npy("<i8", "False", "(1, 1)", "12345678"):                         "float16, float32 or float64 is needed",
		npy("<f4", "False", "(1,)", "1234"):                               "a matrix of",
		npy("<f4", "False", "(0, 3)", ""):                                 "0 x 3",
		npy("<f4", "False", "(99999999999, 300)", "1234"):                 "the file holds fewer",
		npy("<f4", "True", "(99999999999, 300)", "1234"):                  "the file holds fewer",
		npy("<f2", "False", "(2, 2)", raw(le, []uint16{0, 0, 0x7c00, 0})): "[1, 0] is not a finite",
	} {
		path := save(t, contents)
		_, err := vectors.Read(t.Context(), path, 0)
		require.ErrorIs(t, err, fault.ErrInput, "%.80q", contents)
		assert.Contains(t, err.Error(), message)
		assert.Contains(t, err.Error(), path)
	}
}

func TestWord2VecBinary(t *testing.T) {
	// Values whose bytes include LF and space, from the first byte on.
	awkward := []float32{math.Float32frombits(0x3f80200a), math.Float32frombits(0x0a200a31), 0, 0, -0.3, 1, 7, 7}
	all := &vectors.Vectors{Words: []string{"the", "\u00a0", "a\u2009b\xff", "the"}, Dim: 2, Data: awkward}
	for _, rowEnd := range []string{"", "\n"} {
		for maxWords, rows := range map[int]int{0: 3, 2: 2} {
			got, err := vectors.Read(t.Context(), save(t, word2vec(all, rowEnd)), maxWords)
			require.NoError(t, err)
			assert.Equal(t, &vectors.Vectors{Words: all.Words[:rows], Dim: 2, Data: awkward[:2*rows]}, got)
		}
	}
}

func TestControlBytesInWordsDoNotMakeTextBinary(t *testing.T) {
	got, err := vectors.Read(t.Context(), save(t, "2 2\na 1 2\n\x00\xff 3 4\n"), 0)
	require.NoError(t, err)
	assert.Equal(t, &vectors.Vectors{Words: []string{"a", "\x00\xff"}, Dim: 2, Data: []float32{1, 2, 3, 4}}, got)
}

// layouts returns v, whose words are row numbers, in each format.
func layouts(t testing.TB, v *vectors.Vectors) map[string]string {
	var text, matrix strings.Builder
	require.NoError(t, v.WriteVec(&text))
	require.NoError(t, vectors.WriteNPY(&matrix, len(v.Words), v.Dim, v.Data))
	assert.Zero(t, (matrix.Len()-4*len(v.Data))%64)
	_, headless, _ := strings.Cut(text.String(), "\n")
	columns := make([]float32, len(v.Data))
	for i, x := range v.Data {
		columns[i%v.Dim*len(v.Words)+i/v.Dim] = x
	}
	return map[string]string{
		"text": text.String(), "no header": headless, "npy": matrix.String(), "word2vec": word2vec(v, "\n"),
		"by column": npy("<f4", "True", fmt.Sprintf("(%d, %d)", len(v.Words), v.Dim), raw(binary.LittleEndian, columns)),
		"fastText":  fastText(v),
	}
}

func pipe(t *testing.T, contents string) string {
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	go func() { _ = os.WriteFile(path, []byte(contents), 0o600) }() // a reader may stop early
	return path
}

func TestEveryFormatGivesTheSameVectors(t *testing.T) {
	want := random(8000, 101) // several blocks
	for name, contents := range layouts(t, want) {
		for maxWords, rows := range map[int]int{0: 8000, 7000: 7000} {
			for _, path := range []string{save(t, contents), save(t, gzipped(contents)), pipe(t, contents)} {
				got, err := vectors.Read(t.Context(), path, maxWords)
				require.NoError(t, err, name)
				assert.True(t, slices.Equal(want.Words[:rows], got.Words), name)
				assert.True(t, slices.Equal(want.Data[:rows*want.Dim], got.Data), name)
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := vectors.Read(ctx, save(t, contents), 0)
		require.ErrorIs(t, err, context.Canceled, name)
	}
}

func TestTheFirstBadLineIsNamedInAnyBlock(t *testing.T) {
	text := layouts(t, random(8000, 101))["text"]
	for _, row := range []int{0, 3999, 7998} {
		bad := strings.Replace(text, fmt.Sprintf("\n%d ", row), "\nx y", 1) + "z\n"
		_, err := vectors.Read(t.Context(), save(t, bad), 0)
		require.ErrorContains(t, err, fmt.Sprintf(":%d: value 1", row+2))
	}
}

// allocated returns how many bytes reading a file takes in all, and the error.
func allocated(t *testing.T, path string) (int, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := vectors.Read(t.Context(), path, 0)
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc), err
}

func TestReadingTakesLittleMoreThanTheMatrix(t *testing.T) {
	const rows, dim = 2000, 10000
	text := strings.Builder{}
	for row := range rows {
		fmt.Fprintf(&text, "%d%s\n", row, strings.Repeat(" 0", dim))
	}
	header, zeros := fmt.Sprintf("%d %d\n", rows, dim), strings.Repeat("\x00", 4*rows*dim)
	matrix := npy("<f4", "False", fmt.Sprintf("(%d, %d)", rows, dim), zeros)
	for name, contents := range map[string]string{
		"text": header + text.String(), "no header, gzip": gzipped(text.String()), "npy": matrix, "npy, gzip": gzipped(matrix),
	} {
		size, err := allocated(t, save(t, contents))
		require.NoError(t, err, name)
		assert.Less(t, size, len(zeros)*13/10, name)
	}
}

func TestWhatAHeaderOnlyPromisesIsNotAllocated(t *testing.T) {
	row := strings.Repeat("\x00", 1200)
	model := fastText(&vectors.Vectors{Words: []string{"a"}, Dim: 300, Data: make([]float32, 300)})
	for name, contents := range map[string]string{
		"text":      "5000000 300\na" + strings.Repeat(" 1", 300) + "\n",
		"word2vec":  "5000000 300\na " + row,
		"npy":       npy("<f4", "False", "(5000000, 300)", row),
		"by column": npy("<f4", "True", "(5000000, 300)", row),
		"fastText":  overwrite(model, entriesAt, []int32{5000000, 5000000}),
	} {
		for _, stored := range []string{contents, gzipped(contents)} {
			size, err := allocated(t, save(t, stored))
			require.ErrorContains(t, err, "the header promises", name)
			require.ErrorIs(t, err, fault.ErrInput)
			assert.Less(t, size, 16<<20, name)
		}
	}
}

func TestSaveAndRead(t *testing.T) {
	dir := t.TempDir()
	want := &vectors.Vectors{Words: []string{"the", "\u00a0", "a\xff\r", ""}, Dim: 1, Data: []float32{1, 0, -0.3, 4}}
	for _, name := range []string{"de.vec", "de.npy"} {
		require.NoError(t, want.Save(filepath.Join(dir, name)))
		got, err := vectors.Read(t.Context(), filepath.Join(dir, name), 0)
		require.NoError(t, err)
		assert.Equal(t, want, got, name)
	}
	require.NoError(t, os.Remove(filepath.Join(dir, "de.words")))
	got, err := vectors.Read(t.Context(), filepath.Join(dir, "de.npy"), 0)
	require.NoError(t, err)
	assert.Equal(t, []string{"0", "1", "2", "3"}, got.Words)
}

func TestWordLists(t *testing.T) {
	path := filepath.Join(t.TempDir(), "de.npy.gz")
	require.NoError(t, os.WriteFile(path, []byte(gzipped(npy("<f4", "False", "(5, 1)", raw(binary.LittleEndian, []float32{1, 2, 3, 4, 5})))), 0o600))
	read := func(list string, maxWords int) (*vectors.Vectors, error) {
		require.NoError(t, os.WriteFile(vectors.WordsPath(path), []byte(list), 0o600))
		return vectors.Read(t.Context(), path, maxWords)
	}
	for _, list := range []string{"a\na\nb c\na\nd\n", "\ufeffa\r\na\r\nb c\r\nb c\r\nd", "a\na\nb c\na\nd\n\n"} {
		for maxWords, rows := range map[int]int{0: 3, 2: 2} {
			got, err := read(list, maxWords)
			require.NoError(t, err)
			assert.Equal(t, &vectors.Vectors{Words: []string{"a", "b c", "d"}[:rows], Dim: 1, Data: []float32{1, 3, 5}[:rows]}, got)
		}
	}
	for list, lines := range map[string]int{"": 0, "a\nb\n": 2, "a\nb\nc\nd\ne\nf\n": 6} {
		_, err := read(list, 1)
		require.ErrorIs(t, err, fault.ErrInput)
		assert.Contains(t, err.Error(), fmt.Sprintf("de.words has %d lines but %s has 5 rows", lines, path))
	}
}

func TestWritersRefuseWhatWouldNotReadBack(t *testing.T) {
	for _, v := range []vectors.Vectors{
		{Words: []string{"a b"}, Dim: 1, Data: []float32{1}},
		{Words: []string{"a"}, Dim: 2, Data: []float32{1}},
		{Words: []string{"a"}, Dim: 1, Data: []float32{float32(math.Inf(1))}},
	} {
		require.ErrorIs(t, v.WriteVec(io.Discard), fault.ErrInput)
	}
	require.ErrorIs(t, vectors.WriteNPY(io.Discard, 2, 2, []float32{1}), fault.ErrInput)
	path := filepath.Join(t.TempDir(), "de.npy")
	require.ErrorIs(t, (&vectors.Vectors{Words: []string{"a\nb"}, Dim: 1, Data: []float32{1}}).Save(path), fault.ErrInput)
	assert.NoFileExists(t, path)
}

func BenchmarkVec(b *testing.B) {
	v := random(10000, 300)
	var text bytes.Buffer
	require.NoError(b, v.WriteVec(&text))
	path := save(b, text.String())
	b.Run("write", func(b *testing.B) {
		b.SetBytes(int64(text.Len()))
		for b.Loop() {
			require.NoError(b, v.WriteVec(io.Discard))
		}
	})
	b.Run("read", func(b *testing.B) {
		b.SetBytes(int64(text.Len()))
		for b.Loop() {
			_, err := vectors.Read(b.Context(), path, 0)
			require.NoError(b, err)
		}
	})
}

func ExampleVectors_WriteVec() {
	v := vectors.Vectors{Words: []string{"the", "dose"}, Dim: 2, Data: []float32{0.5, -1, 0.25, 2}}
	if err := v.WriteVec(os.Stdout); err != nil {
		fmt.Println(err)
	}
	// Output:
	// 2 2
	// the 0.5 -1
	// dose 0.25 2
}
