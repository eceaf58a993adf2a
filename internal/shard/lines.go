package shard

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"maps"
	"math"
	"os"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/progress"
)

const linesKind = "lines"

// A LineJob answers each line of a text. Windows of lines are dealt to its shards in turn, so that each is answered
// just as in one process. A window's answers are one record.
type LineJob struct {
	Settings Settings
	Text     corpus.Lines // read once
	Window   int
}

// read shows visit each line, and returns the settings with the text among them.
func (j LineJob) read(visit func(window int, line string)) (Settings, error) {
	hash, lines := sha256.New(), 0
	for line, err := range j.Text {
		if err != nil {
			return nil, err
		}
		fmt.Fprintln(hash, line)
		visit(lines/j.Window, line)
		lines++
	}
	settings := Settings{"input": fmt.Sprintf("%x", hash.Sum(nil)), "--window-lines": fmt.Sprint(j.Window)}
	maps.Copy(settings, j.Settings)
	return settings, nil
}

// Run makes a task's part, from its first window that is not yet on the disk. For each line in turn, answer must
// yield what to write for it; number(i) is the place in the text, from 1, of the line that has index i among its own.
func (j LineJob) Run(ctx context.Context, t Task, arithmetic string,
	answer func(lines corpus.Lines, number func(i int) int) iter.Seq2[[]byte, error],
) error {
	spool, err := atomicfile.Scratch("")
	if err != nil {
		return err
	}
	defer spool.Close()
	own, total := bufio.NewWriter(spool), 0
	settings, err := j.read(func(window int, line string) {
		if window%t.Count == t.Index-1 {
			fmt.Fprintln(own, line)
			total++
		}
	})
	if err != nil {
		return err
	}
	if err := own.Flush(); err != nil {
		return err
	}
	f, err := t.Join(ctx, settings, arithmetic)
	if err != nil {
		return err
	}
	return f.Make(ctx, f.Name(linesKind, t.Index), func(w *Writer) error {
		kept := min(w.Records()*j.Window, total)
		task := progress.Start(ctx, fmt.Sprintf("shard %d/%d", t.Index, t.Count), int64(total), "lines")
		defer task.Done()
		if task.Resume(int64(kept)); kept > 0 {
			progress.Logf(ctx, "resuming after %d of this shard's %d lines", kept, total)
		}
		number := func(i int) int { return ((kept+i)/j.Window*t.Count+t.Index-1)*j.Window + (kept+i)%j.Window + 1 }
		var record bytes.Buffer
		done := kept
		for text, err := range answer(linesOf(spool, kept, total), number) {
			if err != nil {
				return err
			}
			record.Write(text)
			task.Add(1)
			if done++; done%j.Window == 0 || done == total {
				if err := w.Add(record.Bytes()); err != nil {
					return err
				}
				record.Reset()
			}
		}
		return nil
	})
}

// linesOf yields lines [from, to) of a file, exactly as they are.
func linesOf(file *os.File, from, to int) corpus.Lines {
	return func(yield func(string, error) bool) {
		in := bufio.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
		for i := range to {
			line, err := in.ReadString('\n')
			if err != nil {
				yield("", err)
				return
			}
			if i >= from && !yield(line[:len(line)-1], nil) {
				return
			}
		}
	}
}

// Merge writes the answers to the whole text, in order. Unless every part in dir is sound, it writes nothing.
func (j LineJob) Merge(ctx context.Context, dir string, w io.Writer) error {
	settings, err := j.read(func(int, string) {})
	if err != nil {
		return err
	}
	f, err := Open(dir, settings)
	if err != nil {
		return err
	}
	names, err := f.All(ctx, linesKind)
	if err != nil {
		return err
	}
	parts := make([]*Reader, len(names))
	for i, name := range names {
		if parts[i], err = f.Read(name); err != nil {
			return err
		}
		defer parts[i].Close()
	}
	for window := 0; ctx.Err() == nil; window++ {
		record, ok, err := parts[window%len(parts)].Next()
		if !ok {
			return err
		}
		if _, err := w.Write(record); err != nil {
			return err
		}
	}
	return ctx.Err()
}
