package fetch

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

// maxPairs limits the pairs of all corpora together. Tests lower it.
var maxPairs = 100_000_000

// A fate is what becomes of a pair.
type fate uint8

const (
	blank fate = iota
	duplicate
	overlap
	test
	dev
	train
)

var prefixes = [...]string{test: "test", dev: "dev", train: "train"}

// A record stands for a pair that is not blank.
type record struct {
	hash  uint64    // of the seed and both sides. Sorting by it shuffles the pairs and brings equal ones together
	sides [2]uint32 // their gists
	index uint32    // in fates
}

// A part is one corpus, and the range of its pairs in fates.
type part struct {
	pairs      corpus.Pairs
	start, end int
}

// A splitter reads the pairs once for their hashes, decides their fates, and reads them again to write them.
type splitter struct {
	seed    uint64
	parts   []part
	fates   []fate
	records [256][]record // by the hash's top byte, so that growing and sorting go in small steps
	scratch []byte
}

func (s *splitter) add(ctx context.Context, name string, pairs corpus.Pairs) error {
	task := progress.Start(ctx, "reading "+name, 0, "pairs")
	defer task.Done()
	start := len(s.fates)
	for pair, err := range pairs {
		if err != nil {
			return err
		}
		if len(s.fates) == maxPairs {
			return fault.Input("%s: the corpora hold more than the limit of %d pairs", name, maxPairs)
		}
		source, hasSource := s.gist(pair[0])
		target, hasTarget := s.gist(pair[1])
		if hasSource && hasTarget {
			r := record{s.hash(pair), [2]uint32{source, target}, uint32(len(s.fates))}
			s.records[r.hash>>56] = append(s.records[r.hash>>56], r)
		}
		s.fates = append(s.fates, blank)
		task.Add(1)
	}
	s.parts = append(s.parts, part{pairs, start, len(s.fates)})
	return nil
}

func (s *splitter) hash(pair [2]string) uint64 {
	s.scratch = binary.LittleEndian.AppendUint64(s.scratch[:0], s.seed)
	for _, side := range pair {
		s.scratch = append(append(s.scratch, strings.TrimSpace(side)...), '\n')
	}
	sum := sha256.Sum256(s.scratch)
	return binary.LittleEndian.Uint64(sum[:])
}

// gist hashes a sentence without its case, spaces and punctuation, and reports whether anything is left.
// A collision only keeps a pair out of the training set.
func (s *splitter) gist(sentence string) (uint32, bool) {
	s.scratch = s.scratch[:0]
	for _, r := range sentence {
		if unicode.IsLetter(r) || unicode.IsNumber(r) || r >= utf8.RuneSelf && unicode.IsMark(r) {
			s.scratch = utf8.AppendRune(s.scratch, unicode.ToLower(unicode.ToUpper(r))) // joins σ and ς
		}
	}
	return crc32.ChecksumIEEE(s.scratch), len(s.scratch) > 0
}

// decide goes through the distinct pairs in shuffled order. It fills the test set, then the dev set, with
// those whose sides are both new, and from then on keeps the held-out sentences out of the training set.
func (s *splitter) decide(ctx context.Context, devPairs, testPairs int) error {
	heldOut := [2]map[uint32]bool{{}, {}}
	trainPairs := 0
	for _, records := range &s.records {
		if err := ctx.Err(); err != nil {
			return err
		}
		slices.SortFunc(records, func(a, b record) int { return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.index, b.index)) })
		for i, r := range records {
			f, held := train, len(heldOut[0])
			switch {
			case i > 0 && r.hash == records[i-1].hash:
				f = duplicate
			case heldOut[0][r.sides[0]] || heldOut[1][r.sides[1]]:
				f = overlap
			case held == testPairs+devPairs:
				trainPairs++
			default:
				heldOut[0][r.sides[0]], heldOut[1][r.sides[1]] = true, true
				if f = dev; held < testPairs {
					f = test
				}
			}
			s.fates[r.index] = f
		}
	}
	if trainPairs == 0 {
		return fault.Input("of %d pairs, only %d are distinct, which leaves none for training after %d for dev and %d for test; hold out fewer",
			len(s.fates), len(heldOut[0]), devPairs, testPairs)
	}
	return nil
}

func (s *splitter) write(ctx context.Context, dir string, langs [2]string) (err error) {
	var files [len(prefixes)][2]*bufio.Writer
	for f := test; f <= train; f++ {
		if !slices.Contains(s.fates, f) {
			continue
		}
		for side, lang := range langs {
			file, createErr := os.Create(filepath.Join(dir, prefixes[f]+"."+lang))
			if createErr != nil {
				return createErr
			}
			w := bufio.NewWriterSize(file, 256<<10)
			defer func() { err = cmp.Or(err, errors.Join(w.Flush(), file.Close())) }()
			files[f][side] = w
		}
	}
	task := progress.Start(ctx, "writing", int64(len(s.fates)), "pairs")
	defer task.Done()
	next := 0
	for _, part := range s.parts {
		for pair, err := range part.pairs {
			if err != nil {
				return err
			}
			for side, w := range files[s.fates[next]] {
				if w == nil {
					continue
				}
				_, _ = w.WriteString(strings.TrimSpace(pair[side])) // an error stays in w
				if err := w.WriteByte('\n'); err != nil {
					return err
				}
			}
			next++
			task.Add(1)
		}
	}
	return nil
}
