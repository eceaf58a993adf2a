package resume

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/progress"
)

// Lines yields what convert makes of some lines: a line for each. Convert reads on the caller's goroutine, and answers all that
// it has read at each multiple of window lines, if not sooner. Its work is saved only there, so a resumed run has the same windows.
func Lines(ctx context.Context, lines corpus.Lines, window int, convert func(corpus.Lines) corpus.Lines) corpus.Lines {
	if !Enabled(ctx) {
		return convert(lines)
	}
	return func(yield func(string, error) bool) {
		var j journal
		for found := true; found; j.text = j.text[:0] {
			var err error
			if found, err = Load(ctx, j.name(), func(f *File) { Slice(f, &j.text) }); err != nil {
				yield("", err)
				return
			}
			for line := range strings.Lines(string(j.text)) {
				if j.saved++; !yield(line[:len(line)-1], nil) {
					return
				}
			}
		}
		if j.answered = j.saved; j.saved > 0 {
			progress.Logf(ctx, "resuming after line %d", j.saved)
		}
		for line, err := range convert(j.rest(ctx, lines, window)) {
			if err != nil {
				yield("", cmp.Or(j.keep(ctx), err))
				return
			}
			j.text, j.answered = append(append(j.text, line...), '\n'), j.answered+1
			if !yield(line, nil) {
				return
			}
		}
	}
}

// A journal saves answers in parts, each named by the number of lines before it.
type journal struct {
	saved, answered int
	text            []byte // the answers that are not saved
	whole           int    // how many of its bytes are those of whole windows
}

func (j *journal) name() string { return fmt.Sprint("lines-", j.saved) }

// rest yields the lines that have no saved answer.
func (j *journal) rest(ctx context.Context, lines corpus.Lines, window int) corpus.Lines {
	return func(yield func(string, error) bool) {
		read := 0
		for line, err := range lines {
			if read == j.answered && read%window == 0 {
				j.whole = len(j.text)
				err = cmp.Or(j.keep(ctx), err)
			}
			if read++; (read > j.saved || err != nil) && !yield(line, err) || err != nil {
				return
			}
		}
	}
}

func (j *journal) keep(ctx context.Context) error {
	part := j.text[:j.whole]
	if len(part) == 0 || !Due(ctx) {
		return nil
	}
	if err := Save(ctx, j.name(), func(f *File) { Slice(f, &part) }); err != nil {
		return err
	}
	j.saved += bytes.Count(part, []byte{'\n'})
	j.text, j.whole = j.text[j.whole:], 0
	return nil
}
