package vectors_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"testing"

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
	z := gzip.NewWriter(&b)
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
		"16 bits":    npy("<f2", "False", "(3, 2)", raw(le, []uint16{0x3c00, 0xc000, 0x3800, 0, 1, 0x7bff})),
		"32 bits":    npy("<f4", "False", "(3, 2)", raw(le, want)),
		"64 bits":    npy("<f8", "False", "(3, 2)", raw(le, []float64{1, -2, 0.5, 0, 0x1p-24, 65504})),
		"big-endian": npy(">f4", "False", "(3L, 2L)", raw(be, want)),
		"by column":  gzipped(npy("<f4", "True", "(3, 2)", raw(le, []float32{1, 0.5, 0x1p-24, -2, 0, 65504}))),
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

		"1 2\na " + raw(le, []float32{1, -0.3}) + "\n":                    "word2vec's binary format is not supported",
		raw(le, []int32{793712314, 12, 100}):                              "fastText .bin",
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
		require.ErrorIs(t, err, fault.ErrInput, "%q", contents)
		assert.Contains(t, err.Error(), message)
		assert.Contains(t, err.Error(), path)
	}
}

func TestRoundTripsAreExact(t *testing.T) {
	want := random(4000, 101) // more than one block
	var text, matrix bytes.Buffer
	require.NoError(t, want.WriteVec(&text))
	require.NoError(t, vectors.WriteNPY(&matrix, len(want.Words), want.Dim, want.Data))
	assert.Zero(t, (matrix.Len()-4*len(want.Data))%64)
	for _, contents := range []string{text.String(), matrix.String()} {
		path := save(t, contents)
		got, err := vectors.Read(t.Context(), path, 0)
		require.NoError(t, err)
		assert.Equal(t, want, got)

		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err = vectors.Read(ctx, path, 0)
		require.ErrorIs(t, err, context.Canceled)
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
