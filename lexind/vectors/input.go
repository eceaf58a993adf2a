package vectors

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"runtime"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

const bufferSize = 64 << 10

var errTooLong = errors.New("too long")

// An input is one pass over the contents of a file.
type input struct {
	*bufio.Reader
	ctx   context.Context
	path  string
	file  io.Closer
	plain *os.File // nil for a pipe or a compressed file, which have no known size and cannot seek
}

func open(ctx context.Context, path string) (*input, error) {
	file, err := corpus.Open(path)
	if err != nil {
		return nil, err
	}
	in := &input{Reader: bufio.NewReaderSize(file, bufferSize), ctx: ctx, path: path, file: file}
	if in.plain = openIfPlain(path, in.head()); in.plain != nil {
		in.close()
		in.file = in.plain
		in.Reset(in.plain)
	}
	return in, nil
}

// openIfPlain opens a regular file if its bytes start as its contents do, which means that it is neither compressed nor marked.
func openIfPlain(path string, contents []byte) *os.File {
	if corpus.IsPipe(path) || len(contents) == 0 {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	stored := make([]byte, len(contents))
	if n, _ := file.ReadAt(stored, 0); bytes.Equal(stored[:n], contents) {
		return file
	}
	_ = file.Close()
	return nil
}

func (in *input) close() { _ = in.file.Close() }

// head returns the next bufferSize bytes, or those there are, without using them up. An error is left for the next read.
func (in *input) head() []byte {
	head, _ := in.Peek(bufferSize)
	return head
}

func (in *input) startsWith(prefix string) bool { return bytes.HasPrefix(in.head(), []byte(prefix)) }

// holds reports whether the rest of the file is known to have room for that many rows.
// The error is io.ErrUnexpectedEOF if it is known not to.
func (in *input) holds(rows, rowBytes int) (bool, error) {
	if in.plain == nil {
		return false, nil
	}
	info, err := in.plain.Stat()
	if err != nil {
		return false, err
	}
	at, err := in.plain.Seek(0, io.SeekCurrent)
	if err == nil && (int(info.Size()-at)+in.Buffered())/rowBytes < rows {
		err = io.ErrUnexpectedEOF
	}
	return err == nil, err
}

// checkRows refuses to read that many rows, if they are too many.
func (in *input) checkRows(rows int) error {
	if rows > maxRows {
		return fault.Input("%s has more than the limit of %d words; read its first words with --max-vocab", in.path, maxRows)
	}
	return nil
}

// skip passes over n bytes. In a plain file, only the next read notices if there were fewer.
func (in *input) skip(n int) error {
	if in.plain != nil && n > in.Buffered() {
		_, err := in.plain.Seek(int64(n-in.Buffered()), io.SeekCurrent)
		in.Reset(in.plain)
		return err
	}
	for ; n > 0 && in.ctx.Err() == nil; n -= blockBytes {
		if _, err := in.Discard(min(n, blockBytes)); err != nil {
			return err
		}
	}
	return in.ctx.Err()
}

// readInParts fills dst from a plain file, on every thread.
func (in *input) readInParts(dst []byte) error {
	at, err := in.plain.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	at -= int64(in.Buffered())
	errs := make([]error, runtime.GOMAXPROCS(0))
	inParts(len(dst), len(errs), func(part, from, to int) {
		for ; from < to && errs[part] == nil && in.ctx.Err() == nil; from += blockBytes {
			_, errs[part] = in.plain.ReadAt(dst[from:min(from+blockBytes, to)], at+int64(from))
		}
	})
	return cmp.Or(cmp.Or(errs...), in.ctx.Err(), in.skip(len(dst)))
}

// appendUntil appends the bytes before the next delimiter to dst, and passes over the delimiter.
// The error is io.EOF if the file ends first, and errTooLong after corpus.MaxLineBytes.
func (in *input) appendUntil(dst []byte, delimiter byte) ([]byte, error) {
	for start := len(dst); len(dst)-start <= corpus.MaxLineBytes; {
		part, err := in.ReadSlice(delimiter)
		if err == nil {
			return append(dst, part[:len(part)-1]...), nil
		}
		if dst = append(dst, part...); !errors.Is(err, bufio.ErrBufferFull) {
			return dst, err
		}
	}
	return dst, errTooLong
}

// explain turns a binary file's early end, or a word that does not end, into bad input.
func (in *input) explain(err error, words, dim int) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return fault.Input("%s: the header promises %d x %d values but the file holds fewer; it may be cut short", in.path, words, dim)
	case errors.Is(err, errTooLong):
		return fault.Input("%s: a word is longer than the limit of %d MiB; the file may be damaged", in.path, corpus.MaxLineBytes>>20)
	}
	return err
}
