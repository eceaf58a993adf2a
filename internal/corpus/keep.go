package corpus

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/s2"

	"github.com/godali/godali/internal/fault"
)

// A recording is what the first pass has read from a pipe, compressed.
type recording struct {
	pipe   *stream
	writer *s2.Writer
	data   bytes.Buffer
}

// pass opens a source's bytes for its first pass, or again.
func (s *source) pass(ctx context.Context, again bool) (*stream, error) {
	if !again && !s.opts.KeepPipes || !IsPipe(s.path) {
		return s.stream(ctx)
	}
	if !again {
		pipe, err := s.stream(ctx)
		if err == nil {
			s.kept = &recording{pipe: pipe}
			s.kept.writer = s2.NewWriter(&s.kept.data, s2.WriterConcurrency(1))
			pipe.r = io.TeeReader(pipe.r, s.kept.writer)
		}
		return pipe, err
	}
	if s.kept == nil || !errors.Is(s.kept.pipe.err, io.EOF) {
		return nil, fault.Input("%s is a pipe, but this work reads its text more than once; save it to a file first", displayName(s.path))
	}
	err := s.kept.writer.Flush()
	return &stream{name: s.kept.pipe.name, size: unknownSize, r: s2.NewReader(bytes.NewReader(s.kept.data.Bytes()))}, err
}
