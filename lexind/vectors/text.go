package vectors

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/floats"
)

const (
	blanks     = " \t\r"
	layoutHint = "a line is a word and its values, split by spaces and not by tabs, commas or semicolons"
)

// A textReader scans lines and words in order. Meanwhile other threads parse the numbers of the block before.
type textReader struct {
	vocabulary
	in       *input
	maxWords int
	line     int
	dim      int
	promised int // rows, by the header; -1 without one
}

// A textBlock is rows whose numbers are still text.
type textBlock struct {
	text []byte
	rows []textRow
}

// A textRow has its numbers at text[from:to], where padding follows them.
type textRow struct{ line, from, to int }

func readText(in *input, maxWords int) (*Vectors, error) {
	r := textReader{in: in, maxWords: maxWords, promised: -1}
	var values *store
	var blocks [2]textBlock
	var parsing errgroup.Group
	ended := false
	for turn := 0; !ended && len(r.words) < maxWords; turn++ {
		block := &blocks[turn%2]
		var scanErr error
		ended, scanErr = r.scanBlock(block)
		if err := cmp.Or(parsing.Wait(), in.ctx.Err(), in.checkRows(r.rows())); err != nil {
			return nil, err
		}
		if len(block.rows) > 0 {
			if values == nil {
				rows, sure := r.expect(ended || scanErr != nil)
				if err := in.checkRows(rows); err != nil {
					return nil, err
				}
				values = newStore(rows, r.dim, sure)
			}
			dst := values.extend(len(block.rows) * r.dim)
			parsing.Go(func() error { return r.parseBlock(dst, block) })
		}
		if scanErr != nil {
			return nil, cmp.Or(parsing.Wait(), scanErr) // the block's lines come before the one that scanErr names
		}
	}
	if err := parsing.Wait(); err != nil {
		return nil, err
	}
	if ended && r.rows() < r.promised {
		return nil, r.errorAt(1, "the header promises %d words but the file holds %d; it may be cut short", r.promised, r.rows())
	}
	return r.vectors(in, cmp.Or(values, &store{}).data, r.dim)
}

// expect gives the rows of a file whose first block has been scanned, and whether it is sure to hold them. Counting them is worth
// a pass of its own where that is quick, or where nothing else tells their number.
func (r *textReader) expect(ended bool) (rows int, sure bool) {
	switch {
	case ended || len(r.words) == r.maxWords:
		return len(r.words), true
	case r.promiseFits():
		return min(r.promised, r.maxWords), true
	case r.in.plain != nil, r.promised < 0 && !corpus.IsPipe(r.in.path):
		return r.countRows(), true
	}
	return min(max(r.promised, 0), r.maxWords), false
}

// promiseFits reports whether the file is long enough for its header's rows, whose values then take at most twice its size.
func (r *textReader) promiseFits() bool {
	fits, _ := r.in.holds(r.promised-r.rows(), 2*r.dim)
	return fits && r.promised >= 0 && r.promised <= maxRows
}

// countRows reads the file again, and counts the lines that are long enough to be rows, up to maxWords.
// It stops at an error, which the pass that parses will meet too.
func (r *textReader) countRows() (rows int) {
	in, err := open(r.in.ctx, r.in.path)
	if err != nil {
		return 0
	}
	defer in.close()
	for line := []byte(nil); err == nil && rows < min(r.maxWords, maxRows+1) && in.ctx.Err() == nil; {
		if line, err = in.appendUntil(line[:0], '\n'); len(line) >= 2*r.dim {
			rows++
		}
	}
	return rows
}

func (r *textReader) errorAt(line int, format string, args ...any) error {
	return fault.Input("%s:%d: %s", r.in.path, line, fmt.Sprintf(format, args...))
}

// scanBlock refills a block, and reports whether the file has ended.
func (r *textReader) scanBlock(b *textBlock) (ended bool, err error) {
	b.text, b.rows = slices.Grow(b.text[:0], blockBytes+bufferSize), b.rows[:0]
	for !ended && len(b.text) < blockBytes && len(r.words) < r.maxWords {
		r.line++
		start := len(b.text)
		b.text, err = r.in.appendUntil(b.text, '\n')
		if errors.Is(err, errTooLong) {
			return false, r.errorAt(r.line, "the line is longer than the limit of %d MiB", corpus.MaxLineBytes>>20)
		}
		if ended = errors.Is(err, io.EOF); err != nil && !ended {
			return false, err
		}
		if err := r.scanLine(b, start); err != nil {
			return false, err
		}
	}
	return ended && len(r.words) < r.maxWords, nil
}

// scanLine takes the line that a block's text has from start on.
func (r *textReader) scanLine(b *textBlock, start int) error {
	end := start + len(bytes.TrimRight(b.text[start:], blanks))
	b.text = append(b.text[:end], floats.Padding...)
	line := b.text[start:end]
	if len(line) == 0 {
		return nil
	}
	word, numbers, _ := bytes.Cut(line, []byte(" "))
	if r.dim == 0 {
		var isHeader bool
		if r.promised, r.dim, isHeader = parseHeader(line); !isHeader {
			r.promised, r.dim = -1, 0
			for field := range bytes.SplitSeq(numbers, []byte(" ")) {
				r.dim += min(len(field), 1)
			}
		}
		if r.dim < 1 || r.dim > MaxDim {
			return r.errorAt(r.line, "%d dimensions, but 1 to %d are needed; %s", r.dim, MaxDim, layoutHint)
		}
		if isHeader {
			return nil
		}
	}
	if r.rows() == r.promised {
		return r.errorAt(r.line, "the header promises only %d words", r.promised)
	}
	row := textRow{r.line, end - len(numbers), end}
	if len(numbers) < r.dim { // too short to be right, so nothing is allocated for it
		return r.parseRow(nil, b.text, row)
	}
	if r.add(string(word)) {
		b.rows = append(b.rows, row)
	}
	return nil
}

func fields(text []byte) [][]byte {
	return bytes.FieldsFunc(text, func(c rune) bool { return c == ' ' })
}

// parseHeader reads a first line, which is a header if it is two whole numbers.
func parseHeader(line []byte) (rows, dim int, isHeader bool) {
	first, second, _ := bytes.Cut(line, []byte(" "))
	a, rowsErr := strconv.ParseUint(string(first), 10, 62)
	b, dimErr := strconv.ParseUint(string(bytes.Trim(second, blanks)), 10, 62)
	return int(a), int(b), rowsErr == nil && dimErr == nil
}

func (r *textReader) parseBlock(dst []float32, b *textBlock) error {
	errs := make([]error, runtime.GOMAXPROCS(0))
	inParts(len(b.rows), len(errs), func(part, from, to int) {
		for i := from; i < to && errs[part] == nil; i++ {
			errs[part] = r.parseRow(dst[i*r.dim:(i+1)*r.dim], b.text, b.rows[i])
		}
	})
	return cmp.Or(errs...)
}

// parseRow checks that a row has dim finite values, and stores those that dst has room for.
func (r *textReader) parseRow(dst []float32, text []byte, row textRow) error {
	n := 0
	for i := row.from; i < row.to; i++ {
		if text[i] == ' ' {
			continue
		}
		x, end, ok := floats.Scan(text, i)
		if !ok {
			end = i + bytes.IndexByte(text[i:], ' ')
			if x, ok = floats.Parse(string(text[i:end])); !ok {
				return r.errorAt(row.line, "value %d, %.40q, is not a finite number%s", n+1, text[i:end], valueHint(text[i:end]))
			}
		}
		if n < len(dst) {
			dst[n] = x
		}
		n, i = n+1, end
	}
	if n != r.dim {
		return r.errorAt(row.line, "%d values, but the vectors have %d dimensions; %s", n, r.dim, layoutHint)
	}
	return nil
}

// valueHint says what a spreadsheet may have done to a value.
func valueHint(value []byte) string {
	switch {
	case bytes.ContainsRune(value, '"'):
		return "; a spreadsheet has put the line in quotes"
	case bytes.ContainsAny(value, ",;\t"):
		return "; write a decimal point and not a comma, and split the values by spaces"
	}
	return ""
}
