package corpus

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/segmentio/asm/utf8"

	"github.com/godali/godali/internal/byteset"
)

const (
	blockBytes  = 128 << 10 // read at a time; stays in the cache
	blocksAhead = 4
)

var (
	errLongLine = errors.New("the line is too long")
	lineFeeds   = byteset.Of("0a")
)

// A block is whole lines, checked together, or else the error that follows the last.
type block struct {
	text   string
	ends   []int32 // of the lines: the place of each LF, or the end of a file without a last one
	doubts []int32 // a place in each line that may be invalid or not in NFC, or several
	err    error
}

// A blockReader cuts text into blocks. It waits for no more than one line, which keeps typed input interactive.
type blockReader struct {
	in   io.Reader
	step int    // bytes to read at a time
	rest []byte // read, but without a LF so far
	err  error
}

// read refills b, and reports whether more follow.
func (r *blockReader) read(b *block) bool {
	lines, err := r.wholeLines()
	*b = block{string(lines), b.ends[:0], b.doubts[:0], err}
	if err != nil {
		return false
	}
	if b.ends = lineFeeds.AppendPlaces(b.ends, b.text); lines[len(lines)-1] != '\n' {
		b.ends = append(b.ends, int32(len(lines)))
	}
	if utf8.Valid(lines) {
		b.doubts = findDoubts(b.doubts, b.text)
	} else {
		b.doubts = append(b.doubts, b.ends...)
	}
	r.rest = r.rest[:copy(r.rest, r.rest[len(lines):])]
	return true
}

// wholeLines reads until rest starts with some, and returns those.
func (r *blockReader) wholeLines() ([]byte, error) {
	for r.err == nil {
		old, n := len(r.rest), 0
		r.rest = slices.Grow(r.rest, r.step)
		n, r.err = r.in.Read(r.rest[old : old+r.step])
		r.rest = r.rest[:old+n]
		switch first := bytes.IndexByte(r.rest[old:], '\n'); {
		case first < 0 && old+n > MaxLineBytes, first >= 0 && old+first >= MaxLineBytes:
			r.err = errLongLine
		case first >= 0:
			return r.rest[:bytes.LastIndexByte(r.rest, '\n')+1], nil
		}
	}
	if errors.Is(r.err, io.EOF) && len(r.rest) > 0 {
		return r.rest, nil
	}
	return nil, r.err
}
