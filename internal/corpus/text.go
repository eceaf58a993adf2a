package corpus

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/unicode/norm"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/progress"
)

// MaxLineBytes is the longest line that is read. A longer one is an error.
const MaxLineBytes = 16 << 20

const byteOrderMark = "\ufeff"

// ErrEncoding ends the error about a line that is not in the expected encoding.
var ErrEncoding = errors.New("name the file's encoding with --encoding, or pass --skip-invalid to treat such lines as blank")

// Options say how bytes become text.
type Options struct {
	// Encoding is a label such as "latin1", "utf-16le" or "gbk"; empty means UTF-8.
	// A byte-order mark overrides it.
	Encoding string
	// SkipInvalid turns a line that cannot be read into a blank one, so that every other line keeps its number.
	SkipInvalid bool
	// KeepPipes keeps a compressed copy of a pipe in memory, so that it can be read again once it has been read to its end.
	KeepPipes bool
}

// Check reports an unknown encoding.
func (o Options) Check() error {
	_, err := lookUpEncoding(o.Encoding)
	return err
}

func lookUpEncoding(label string) (encoding.Encoding, error) {
	if label == "" {
		return unicode.UTF8, nil
	}
	for _, spelling := range []string{label, strings.ReplaceAll(label, "-", "")} {
		if enc, err := htmlindex.Get(spelling); err == nil && enc != encoding.Replacement {
			return enc, nil
		}
	}
	return nil, fault.Input("unknown encoding %q; try utf-8, utf-16le, latin1, windows-1251, gbk or shift_jis", label)
}

// marks lists byte-order marks, each before any that is its prefix.
var marks = []struct {
	bytes    string
	encoding encoding.Encoding
}{
	{byteOrderMark, unicode.UTF8},
	{"\xff\xfe\x00\x00", utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM)},
	{"\x00\x00\xfe\xff", utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)},
	{"\xff\xfe", unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)},
	{"\xfe\xff", unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)},
}

// takeMark passes over a byte-order mark and returns its encoding, or else nil.
func takeMark(r *bufio.Reader) encoding.Encoding {
	for _, mark := range marks {
		if startsWith(r, mark.bytes) {
			_, _ = r.Discard(len(mark.bytes))
			return mark.encoding
		}
	}
	return nil
}

// A source is a file that may be read in several passes.
type source struct {
	path   string
	opts   Options
	opened atomic.Bool
	kept   *recording
	member func() (io.ReadCloser, error) // if set, gives the bytes, and path is only a name
}

func (s *source) stream(ctx context.Context) (*stream, error) {
	if s.member == nil {
		return open(ctx, s.path)
	}
	file := &stream{name: s.path, size: unknownSize}
	r, err := s.member()
	if err != nil {
		return nil, file.explain(err)
	}
	file.r, file.closers = r, []io.Closer{r}
	return file, nil
}

// A text is one pass over a source, as UTF-8.
type text struct {
	ctx         context.Context
	name        string
	in          *bufio.Reader
	file        *stream
	encoding    string // the label that was asked for, unless that was UTF-8 or a mark overrode it
	marked      bool
	assumed     bool // to be UTF-8, for want of a mark or a label
	skipInvalid bool
	firstPass   bool
	line        int // number of the line last read
	skipped     tally

	nextBlock func() *block // nil before the first line
	stop      func()
	block     block
	given     int // lines of the block
	start     int // of its next line
	doubted   int // its doubts that lie before that
}

func (s *source) open(ctx context.Context) (*text, error) {
	enc, err := lookUpEncoding(s.opts.Encoding)
	if err != nil {
		return nil, err
	}
	again := s.opened.Swap(true)
	file, err := s.pass(ctx, again)
	if err != nil {
		return nil, err
	}
	t := &text{
		ctx: ctx, name: file.name, in: bufio.NewReaderSize(file, min(file.size, bufferSize)), file: file,
		skipInvalid: s.opts.SkipInvalid, firstPass: !again,
	}
	if marked := takeMark(t.in); marked != nil {
		enc, t.marked = marked, true
	}
	t.assumed = !t.marked && s.opts.Encoding == ""
	if enc != unicode.UTF8 {
		if !t.marked && t.firstPass && looksLikeUTF8(t.in) {
			progress.Warnf(ctx, "%s looks like UTF-8, but --encoding has it read as %s; give it a byte-order mark, or save the other files as UTF-8", t.name, s.opts.Encoding)
		}
		t.in = bufio.NewReaderSize(enc.NewDecoder().Reader(t.in), bufferSize)
		if !t.marked {
			t.encoding = s.opts.Encoding
		}
	}
	return t, nil
}

// looksLikeUTF8 reports whether the lines that have arrived are UTF-8 and more than ASCII, which other encodings seldom are.
func looksLikeUTF8(r *bufio.Reader) bool {
	head, _ := r.Peek(r.Buffered())
	head = head[:bytes.LastIndexByte(head, '\n')+1]
	return utf8.Valid(head) && utf8.RuneCount(head) < len(head)
}

func (t *text) close() {
	if t.stop != nil {
		t.stop()
	}
	_ = t.file.Close()
	t.warn(t.skipped, "invalid and treated as blank")
}

// next returns the next clean line, or io.EOF.
func (t *text) next() (string, error) {
	const linesUncancelled = 16
	if t.given == len(t.block.ends) || t.line%linesUncancelled == 0 {
		if err := t.refill(); err != nil {
			return "", err
		}
	}
	end := t.block.ends[t.given]
	line := t.block.text[t.start:end]
	t.line, t.given, t.start = t.line+1, t.given+1, int(end)+1
	for line != "" && line[len(line)-1] == '\r' {
		line = line[:len(line)-1]
	}
	doubtful := t.line == 1
	for ; t.doubted < len(t.block.doubts) && t.block.doubts[t.doubted] <= end; t.doubted++ {
		doubtful = true
	}
	if doubtful {
		return t.clean(line)
	}
	return line, nil
}

// refill makes sure that the block has another line.
func (t *text) refill() error {
	if err := t.ctx.Err(); err != nil || t.given < len(t.block.ends) {
		return err
	}
	if t.nextBlock == nil {
		blocks, ahead := &blockReader{in: t.in, step: min(t.file.size, blockBytes)}, 0
		if t.file.regular && t.file.size > blockBytes {
			ahead = blocksAhead
		}
		t.nextBlock, t.stop = parallel.Ahead(ahead, blocks.read)
	}
	if t.block.err == nil {
		t.block = *t.nextBlock()
	}
	t.given, t.start, t.doubted = 0, 0, 0
	if errors.Is(t.block.err, errLongLine) {
		return fault.Input("%s:%d: the line is longer than the limit of %d MiB; only LF ends a line", t.name, t.line+1, MaxLineBytes>>20)
	}
	if whole := t.block.text; t.line == 0 && !strings.HasSuffix(whole, "\n") && strings.Count(whole, "\r") > 1 {
		t.warn(tally{1, 1}, `with CR but no LF, read as a single line; convert with tr '\r' '\n'`)
	}
	return t.block.err
}

var unmarkedUTF16 = regexp.MustCompile(`^\x00?([^\x00]\x00){4}`)

// clean checks and normalises the current line.
func (t *text) clean(line string) (string, error) {
	switch {
	case t.line == 1 && t.assumed && strings.Contains(line, "\x00") && unmarkedUTF16.MatchString(line):
		return "", fault.Input("%s:1: every other byte is NUL, as in UTF-16 without a byte-order mark; name the encoding with --encoding, such as utf-16le", t.name)
	case t.encoding != "" && strings.ContainsRune(line, utf8.RuneError): // what decoders put for bad bytes
		return "", t.invalid("not valid %s; %w", t.encoding, ErrEncoding)
	case !utf8.ValidString(line):
		return "", t.invalid("not valid UTF-8; %w", ErrEncoding)
	}
	return normalise(line), nil
}

// invalid returns an error about the current line, or counts the line if such lines are skipped.
func (t *text) invalid(format string, args ...any) error {
	if t.skipInvalid {
		t.skipped.add(t.line)
		return nil
	}
	return fault.Input("%s:%d: %w", t.name, t.line, fmt.Errorf(format, args...))
}

// A tally counts the lines that share a flaw.
type tally struct{ count, first int }

func (c *tally) add(line int) {
	if c.count++; c.count == 1 {
		c.first = line
	}
}

func (t *text) warn(c tally, flaw string) {
	if c.count > 0 && t.firstPass {
		progress.Warnf(t.ctx, "%s: %d line(s) %s (first: line %d)", t.name, c.count, flaw, c.first)
	}
}

func normalise(line string) string {
	return norm.NFC.String(strings.TrimLeft(line, byteOrderMark))
}
