package corpus

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

// Lines is a stream of lines without their endings. An error is its last element.
// Those of a file share their memory with their neighbours, so a caller that keeps only a few, or parts of them, clones those.
type Lines = iter.Seq2[string, error]

// Pairs is a stream of (source, target) sentences. An error is its last element.
type Pairs = iter.Seq2[[2]string, error]

// ReadLines streams the lines of each file in turn, in NFC and without byte-order marks.
// Only LF ends a line. "-" is standard input, whose lines are yielded as they arrive.
// The result can be ranged over again, except where a file is a pipe that opts do not keep.
func ReadLines(ctx context.Context, opts Options, paths ...string) Lines {
	sources := newSources(opts, paths)
	return func(yield func(string, error) bool) {
		for i := range sources {
			if !yieldLines(ctx, &sources[i], yield) {
				return
			}
		}
	}
}

func yieldLines(ctx context.Context, s *source, yield func(string, error) bool) bool {
	t, err := s.open(ctx)
	if err != nil {
		yield("", err)
		return false
	}
	defer t.close()
	for {
		line, err := t.next()
		if errors.Is(err, io.EOF) {
			return true
		}
		if !yield(line, err) || err != nil {
			return false
		}
	}
}

// ReadPairs streams every pair of a corpus, blank ones too. See Files for the forms of spec.
// Sides of unequal length, and a corpus without pairs, end in an error.
// The result can be ranged over again, except where a file is a pipe that opts do not keep.
func ReadPairs(ctx context.Context, opts Options, spec string, langs [2]string) Pairs {
	paths, specErr := Files(spec, langs)
	return pairsOf(ctx, newSources(opts, paths), langs, specErr)
}

// ReadMembers is ReadPairs for a source and a target side that are not files, such as members of an archive.
// Messages call them by names. What open gives is text, and is never decompressed.
func ReadMembers(ctx context.Context, opts Options, names [2]string, open [2]func() (io.ReadCloser, error)) Pairs {
	sources := newSources(opts, names[:])
	sources[0].member, sources[1].member = open[0], open[1]
	return pairsOf(ctx, sources, [2]string{}, nil)
}

func pairsOf(ctx context.Context, sources []source, langs [2]string, specErr error) Pairs {
	return func(yield func([2]string, error) bool) {
		err := specErr
		if err == nil {
			err = readPairs(ctx, sources, langs, func(source, target string) bool { return yield([2]string{source, target}, nil) })
		}
		if err != nil {
			yield([2]string{}, err)
		}
	}
}

// Side streams the source (0) or target (1) sentences of pairs.
func Side(pairs Pairs, i int) Lines {
	return seq.Map(pairs, func(pair [2]string) string { return pair[i] })
}

func newSources(opts Options, paths []string) []source {
	sources := make([]source, len(paths))
	for i, path := range paths {
		sources[i].path, sources[i].opts = path, opts
	}
	return sources
}

func readPairs(ctx context.Context, sources []source, langs [2]string, yield func(source, target string) bool) error {
	first, err := sources[0].open(ctx)
	if err != nil {
		return err
	}
	defer first.close()
	if len(sources) == 1 {
		if isTMX(first) {
			return readTMX(first, langs, yield)
		}
		return readTSV(first, langs, yield)
	}
	second, err := sources[1].open(ctx)
	if err != nil {
		return err
	}
	defer second.close()
	return readAligned([2]*text{first, second}, yield)
}

func readAligned(sides [2]*text, yield func(source, target string) bool) error {
	for {
		source, sourceErr := sides[0].next()
		if sourceErr != nil && !errors.Is(sourceErr, io.EOF) {
			return sourceErr
		}
		target, targetErr := sides[1].next()
		if targetErr != nil && !errors.Is(targetErr, io.EOF) {
			return targetErr
		}
		switch ended := sourceErr != nil; {
		case ended != (targetErr != nil):
			return unequal(sides, source+target)
		case ended && sides[0].line == 0:
			return fault.Input("no sentence pairs: %s and %s are empty", sides[0].name, sides[1].name)
		case ended || !yield(source, target):
			return nil //nolint:nilerr // both sides have ended
		}
	}
}

// unequal counts the rest of the longer side, whose first spare line is given.
func unequal(sides [2]*text, spare string) error {
	blank := isBlank(spare)
	for _, side := range sides {
		for {
			line, err := side.next()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				return err
			}
			blank = blank && isBlank(line)
		}
	}
	hint := "line N of one must translate line N of the other"
	if blank {
		hint = "the longer one ends in blank lines"
	}
	return fault.Input("%s has %d lines but %s has %d; %s", sides[0].name, sides[0].line, sides[1].name, sides[1].line, hint)
}
