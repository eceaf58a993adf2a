// Package corpus streams text and sentence pairs from files as people save
// them: compressed or not, with any line ending or byte-order mark, from a pipe.
package corpus

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/godali/godali/internal/fault"
)

const (
	leastBuffer, bufferSize = 512, 64 << 10
	unknownSize             = 1 << 30
	// maxFileBytes is the most that [ReadFile] reads.
	maxFileBytes = 64 << 20
	// MaxExpansion is how many times its size compressed data may unpack to. Text reaches about 10, and deflate 1,032.
	MaxExpansion = 200
	// freeBytes of a gzip or zstd file are unpacked whatever its size.
	freeBytes = 256 << 20
)

type stdinKey struct{}

// WithStdin returns a context under which the path "-" reads r.
func WithStdin(ctx context.Context, r io.Reader) context.Context {
	return context.WithValue(ctx, stdinKey{}, r)
}

// IsPipe reports whether path can be read only once, as "-", a FIFO or <(command) can.
func IsPipe(path string) bool {
	if path == "-" {
		return true
	}
	info, err := os.Stat(path)
	return err == nil && !info.Mode().IsRegular() && !info.IsDir()
}

// Open returns the bytes of a plain, gzip or zstd file or pipe; "-" is standard input.
// A byte-order mark is dropped, and what follows it is given as UTF-8.
// Errors in opening and in reading are bad input and name the file.
func Open(path string) (io.ReadCloser, error) {
	s, err := open(context.Background(), path)
	if err != nil {
		return nil, err
	}
	in := bufio.NewReader(s)
	var text io.Reader = in
	if enc := takeMark(in); enc != nil && enc != unicode.UTF8 {
		text = enc.NewDecoder().Reader(in)
	}
	return struct {
		io.Reader
		io.Closer
	}{text, s}, nil
}

// ReadFile returns all that [Open] gives of a file of settings or subwords. Here "-" is a name like any other.
func ReadFile(path string) ([]byte, error) {
	if path == "-" {
		path = "./-"
	}
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(data) > maxFileBytes {
		return nil, fault.Input("%s is longer than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return data, err
}

// A counter counts the bytes that pass through it.
type counter struct {
	io.Reader
	bytes int64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += int64(n)
	return n, err
}

// An expansion is the output of a decompressor, and fails once that is out of all proportion to the input.
type expansion struct {
	counter
	input *counter
}

func (e *expansion) Read(p []byte) (int, error) {
	if e.bytes > max(freeBytes, MaxExpansion*e.input.bytes) {
		return 0, fmt.Errorf("it unpacks to more than the limit of %d times its size; if it is sound, unpack it first", MaxExpansion)
	}
	return e.counter.Read(p)
}

// A stream is the decompressed contents of one file.
type stream struct {
	name    string
	r       io.Reader
	size    int  // of the contents, by which a small file gets small buffers, or unknownSize
	regular bool // it is a file, so no read waits for long
	closers []io.Closer
	err     error // repeated on every later Read, as a bufio.Reader forgets the error that Peek met
}

func open(ctx context.Context, path string) (*stream, error) {
	s := &stream{name: displayName(path), size: unknownSize}
	var raw io.ReadCloser
	var err error
	if info, err := os.Stat(path); path != "-" && err == nil && info.Mode().IsRegular() {
		s.size, s.regular = int(max(info.Size(), leastBuffer)), true
	}
	if !s.regular && IsPipe(path) {
		raw = openPipe(ctx, path)
	} else if raw, err = os.Open(path); err != nil {
		return nil, s.explain(err)
	}
	s.closers = append(s.closers, raw)
	stored := &counter{Reader: raw}
	if err := s.decompress(bufio.NewReaderSize(stored, min(s.size, bufferSize))); err != nil {
		_ = s.Close()
		return nil, s.explain(err)
	}
	s.r = &expansion{counter{Reader: s.r}, stored}
	return s, nil
}

func (s *stream) decompress(r *bufio.Reader) error {
	switch {
	case startsWith(r, "\x1f\x8b"):
		z, err := gzip.NewReader(r)
		s.r, s.size = z, unknownSize
		return err
	case startsWith(r, "\x28\xb5\x2f\xfd"), startsWith(r, "\x50\x2a\x4d\x18"): // pzstd starts with a skippable frame
		z, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		s.r, s.size, s.closers = z, unknownSize, append(s.closers, z.IOReadCloser())
	case startsWith(r, "\xfd7zXZ\x00"), startsWith(r, "BZh91AY&SY"):
		return errors.New("it is an xz or bzip2 archive; unpack it, or compress it with gzip or zstd")
	case startsWith(r, "PK\x03\x04"), startsWith(r, "\xd0\xcf\x11\xe0\xa1\xb1"):
		return errors.New("it is a zip archive or an Office file; unpack it, or " + saveAsText)
	default:
		s.r = r
	}
	return nil
}

func (s *stream) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = s.explain(err)
	}
	s.err = err
	return n, err
}

func (s *stream) Close() (err error) {
	for _, c := range s.closers {
		err = errors.Join(err, c.Close())
	}
	return err
}

func (s *stream) explain(err error) error {
	if errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fault.Input("cannot read %s: the compressed data is cut short", s.name)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fault.Input("cannot read %s: %w", s.name, err)
}

// openPipe reads in the background, so that cancelling ctx frees a caller who waits on a silent pipe.
func openPipe(ctx context.Context, path string) io.ReadCloser {
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() {
		defer stop()
		w.CloseWithError(copyPipe(ctx, w, path))
	}()
	return r
}

func copyPipe(ctx context.Context, w io.Writer, path string) error {
	r, ok := ctx.Value(stdinKey{}).(io.Reader)
	if path != "-" {
		f, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = f.Close() }()
		r = f
	} else if !ok {
		r = os.Stdin
	}
	_, err := io.Copy(w, r)
	return err
}

// startsWith waits for no more bytes than it takes to tell, which keeps typed input interactive.
func startsWith(r *bufio.Reader, prefix string) bool {
	for i := range len(prefix) {
		if head, err := r.Peek(i + 1); err != nil || head[i] != prefix[i] {
			return false
		}
	}
	return true
}

func displayName(path string) string {
	if path == "-" {
		return "standard input"
	}
	return path
}
