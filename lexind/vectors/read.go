package vectors

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"unicode"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

// blockBytes is about how much text is parsed or formatted at a time.
const blockBytes = 4 << 20

// A vecReader scans lines and words in order, and parses their numbers in parallel, a block at a time.
type vecReader struct {
	Vectors
	in       *bufio.Scanner
	path     string
	line     int
	promised int // rows, by the header; -1 without one
	rows     int // repeated words too
	seen     map[string]struct{}
	text     []byte // the numbers of pending, end to end
	pending  []pendingRow
	blocks   [][]float32
}

type pendingRow struct{ line, from, to int }

func readVec(ctx context.Context, in io.Reader, path string, maxWords int) (*Vectors, error) {
	r := vecReader{in: bufio.NewScanner(in), path: path, promised: -1, seen: map[string]struct{}{}}
	r.in.Buffer(make([]byte, bufferSize), corpus.MaxLineBytes)
	ended := false
	for !ended && (maxWords == 0 || len(r.Words) < maxWords) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		var scanErr error
		ended, scanErr = r.scanBlock(maxWords)
		if err := r.parseBlock(); err != nil { // its lines come before the one that scanErr names
			return nil, err
		}
		if scanErr != nil {
			return nil, scanErr
		}
	}
	if ended && r.rows < r.promised {
		return nil, fault.Input("%s:1: the header promises %d words but the file holds %d; it may be cut short", path, r.promised, r.rows)
	}
	if len(r.Words) == 0 {
		return nil, fault.Input("%s holds no vectors", path)
	}
	if repeats := r.rows - len(r.Words); repeats > 0 {
		progress.Warnf(ctx, "%s: %d row(s) repeat an earlier word and are left out", path, repeats)
	}
	return &Vectors{Words: r.Words, Dim: r.Dim, Data: slices.Concat(r.blocks...)}, nil
}

func (r *vecReader) errorAt(line int, format string, args ...any) error {
	return fault.Input("%s:%d: %s", r.path, line, fmt.Sprintf(format, args...))
}

// scanBlock fills pending, and reports whether the file has ended.
func (r *vecReader) scanBlock(maxWords int) (ended bool, err error) {
	r.text, r.pending = r.text[:0], r.pending[:0]
	for len(r.text) < blockBytes && (maxWords == 0 || len(r.Words) < maxWords) {
		r.line++
		if !r.in.Scan() {
			if errors.Is(r.in.Err(), bufio.ErrTooLong) {
				return true, r.errorAt(r.line, "the line is longer than the limit of %d MiB", corpus.MaxLineBytes>>20)
			}
			return true, r.in.Err()
		}
		if err := r.scanLine(bytes.TrimRight(r.in.Bytes(), " \t\r")); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (r *vecReader) scanLine(line []byte) error {
	if r.line == 1 {
		line = bytes.TrimPrefix(line, []byte("\ufeff"))
	}
	if len(line) == 0 {
		return nil
	}
	word, numbers, _ := bytes.Cut(line, []byte(" "))
	if r.Dim == 0 {
		isHeader := r.findShape(word, numbers)
		if r.Dim < 1 || r.Dim > MaxDim {
			return r.errorAt(r.line, "%d dimensions, but 1 to %d are needed; a line is a word and its values, split by spaces", r.Dim, MaxDim)
		}
		if isHeader {
			return nil
		}
	}
	if r.rows++; r.rows == r.promised+1 {
		return r.errorAt(r.line, "the header promises only %d words", r.promised)
	}
	if len(numbers) < r.Dim { // too short to be right, so nothing is allocated for it
		return r.parseRow(nil, numbers, r.line)
	}
	if _, repeated := r.seen[string(word)]; !repeated {
		r.Words = append(r.Words, string(word))
		r.seen[r.Words[len(r.Words)-1]] = struct{}{}
		r.pending = append(r.pending, pendingRow{r.line, len(r.text), len(r.text) + len(numbers)})
		r.text = append(r.text, numbers...)
	}
	return nil
}

// findShape reads the first line, which is a header if it is two whole numbers.
func (r *vecReader) findShape(word, numbers []byte) (isHeader bool) {
	rows, rowsErr := strconv.ParseUint(string(word), 10, 62)
	dim, dimErr := strconv.ParseUint(string(bytes.TrimLeft(numbers, " ")), 10, 62)
	if rowsErr == nil && dimErr == nil {
		r.promised, r.Dim = int(rows), int(dim)
		return true
	}
	r.Dim = len(bytes.FieldsFunc(numbers, func(c rune) bool { return c == ' ' }))
	return false
}

func (r *vecReader) parseBlock() error {
	block := make([]float32, len(r.pending)*r.Dim)
	r.blocks = append(r.blocks, block)
	errs := make([]error, runtime.GOMAXPROCS(0))
	inParts(len(r.pending), len(errs), func(part, from, to int) {
		for i := from; i < to && errs[part] == nil; i++ {
			p := r.pending[i]
			errs[part] = r.parseRow(block[i*r.Dim:(i+1)*r.Dim], r.text[p.from:p.to], p.line)
		}
	})
	return cmp.Or(errs...)
}

// parseRow checks that numbers are Dim finite values, and stores those that row has room for.
func (r *vecReader) parseRow(row []float32, numbers []byte, line int) error {
	n := 0
	for field := range bytes.SplitSeq(numbers, []byte(" ")) {
		if len(field) == 0 {
			continue
		}
		x, err := strconv.ParseFloat(string(field), 32)
		if err != nil && bytes.ContainsFunc(numbers, isBinary) {
			return r.errorAt(line, "the values are not text; word2vec's binary format is not supported, so save the vectors as text")
		}
		if err != nil || !finite(float32(x)) {
			return r.errorAt(line, "value %d, %.40q, is not a finite number", n+1, string(field))
		}
		if n < len(row) {
			row[n] = float32(x)
		}
		n++
	}
	if n != r.Dim {
		return r.errorAt(line, "%d values, but the vectors have %d dimensions", n, r.Dim)
	}
	return nil
}

func isBinary(c rune) bool { return c == unicode.ReplacementChar || c < '\t' }

// inParts splits [0, n) into that many ranges, and calls f for all at once.
func inParts(n, parts int, f func(part, from, to int)) {
	var group sync.WaitGroup
	for part := range parts {
		group.Go(func() { f(part, n*part/parts, n*(part+1)/parts) })
	}
	group.Wait()
}
