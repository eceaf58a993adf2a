package adapt

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"hash"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/internal/token"
)

// A text is a clean copy of one side of an input. Its hash is that of its lines, however they were saved.
type text struct {
	artifact
	lines    int64
	bytes    int64
	filled   int64 // lines that are not blank
	unspaced int64 // lines that hold a script without spaces
}

// A parallel is a clean copy of a parallel corpus.
type parallel struct {
	Sides  [2]text
	name   string // as the user gave it
	prefix string
	filled int64 // pairs without a blank side
}

func (p *parallel) read(ctx context.Context, langs [2]string) corpus.Pairs {
	return corpus.ReadPairs(ctx, corpus.Options{}, p.prefix, langs)
}

func (p *parallel) mirror() *parallel {
	if p == nil {
		return nil
	}
	m := *p
	m.Sides = swapped(p.Sides)
	return &m
}

// inputs are the texts of a run. Stages read only these copies, so a pipe can be read many
// times, and a file that is edited during a run cannot leave a result under the wrong key.
type inputs struct {
	train          *parallel // without Train, nil until the base model has made pairs of its own
	dev            *parallel // or nil
	tests          []*parallel
	source, target text      // the domain's monolingual text
	pairs          []domain  // of InDomain
	domains        [][2]text // all monolingual text, in an order that does not depend on which is the domain's
	mono           [2][]text // the same, by side
}

// readInputs checks, hashes and copies every text onto the shelf, in one pass.
func readInputs(ctx context.Context, o Options, shelf *shelf) (in inputs, err error) {
	s := &spooler{shelf: shelf, langs: o.Langs, opts: o.textOptions(), task: progress.Start(ctx, "checking the input", 0, "lines")}
	defer s.task.Done()
	for _, spec := range o.Tests {
		test, err := s.parallel(ctx, spec)
		if err != nil {
			return in, err
		}
		in.tests = append(in.tests, test)
	}
	if o.Dev != "" {
		if in.dev, err = s.parallel(ctx, o.Dev); err != nil {
			return in, err
		}
	}
	specs, err := o.domainSpecs()
	if err != nil {
		return in, err
	}
	for i, spec := range specs {
		size := []int{o.InDomainSize, 0}[min(i, 1)]
		d, err := once(shelf, []any{spec.name, spec.train, spec.dev, size, s.opts}, func() (domain, error) { return s.domain(ctx, spec, size) })
		if err != nil {
			return in, err
		}
		if in.pairs = append(in.pairs, d); o.pairsShapeSubwords() {
			in.domains = append(in.domains, d.all.Sides)
		}
	}
	for _, spec := range o.monoSpecs() {
		sides, err := once(shelf, []any{spec, s.opts}, func() ([2]text, error) { return s.mono(ctx, spec) })
		if err != nil {
			return in, err
		}
		in.domains = append(in.domains, sides)
	}
	if len(in.domains) > 0 {
		in.source, in.target = in.domains[0][0], in.domains[0][1]
	}
	if n := int64(o.MonoSize); n > 0 && n < in.target.filled {
		sample, err := once(shelf, []any{in.target, n}, func() (sample [2]text, err error) {
			err = s.write(s.newPrefix(), &sample, func(sides [2]*spool) error {
				return sides[1].addAll(evenSample(seq.Filter(readLines(ctx, in.target), isText), n, in.target.filled))
			})
			return sample, err
		})
		if in.target = sample[1]; err != nil {
			return in, err
		}
	}
	for _, sides := range in.domains {
		for side, t := range sides {
			if t.filled > 0 {
				in.mono[side] = append(in.mono[side], t)
			}
		}
	}
	for side, texts := range in.mono {
		slices.SortFunc(texts, func(a, b text) int { return cmp.Compare(a.Hash, b.Hash) })
		in.mono[side] = slices.CompactFunc(texts, func(a, b text) bool { return a.Hash == b.Hash })
	}
	slices.SortFunc(in.domains, func(a, b [2]text) int { return cmp.Compare(a[0].Hash+a[1].Hash, b[0].Hash+b[1].Hash) })
	in.domains = slices.CompactFunc(in.domains, func(a, b [2]text) bool { return a[0].Hash+a[1].Hash == b[0].Hash+b[1].Hash })
	if o.Train == "" {
		return in, nil
	}
	if in.train, err = s.parallel(ctx, o.Train); err == nil {
		in.train, err = s.sample(ctx, in.train, o.TrainSize)
	}
	return in, err
}

// mirror returns what training needs of the inputs, for the opposite direction.
func (in inputs) mirror() inputs {
	m := inputs{train: in.train.mirror(), dev: in.dev.mirror(), source: in.target, target: in.source, mono: swapped(in.mono)}
	for _, d := range in.pairs {
		m.pairs = append(m.pairs, domain{Name: d.Name, Train: d.Train.mirror(), Dev: d.Dev.mirror()})
	}
	return m
}

// side returns the text of one language from which subwords and word vectors are learnt.
func (in inputs) side(i int) []text {
	if in.train == nil {
		return in.mono[i]
	}
	return append([]text{in.train.Sides[i]}, in.mono[i]...)
}

func readLines(ctx context.Context, texts ...text) corpus.Lines {
	var paths []string
	for _, t := range texts {
		paths = append(paths, t.path)
	}
	return corpus.ReadLines(ctx, corpus.Options{}, paths...)
}

func isText(line string) bool { return strings.TrimSpace(line) != "" }

func isFilled(pair [2]string) bool { return isText(pair[0]) && isText(pair[1]) }

type spooler struct {
	*shelf
	langs [2]string
	opts  corpus.Options
	task  *progress.Task
}

func (s *spooler) parallel(ctx context.Context, spec string) (*parallel, error) {
	return once(s.shelf, []any{spec, s.opts}, func() (*parallel, error) {
		return s.spool(spec, corpus.ReadPairs(ctx, s.opts, spec, s.langs))
	})
}

// sample cuts p to an even sample of n pairs, unless n is 0 or p has no more.
func (s *spooler) sample(ctx context.Context, p *parallel, n int) (*parallel, error) {
	if n == 0 || int64(n) >= p.filled {
		return p, nil
	}
	return once(s.shelf, []any{p, n}, func() (*parallel, error) {
		return s.spool(p.name, evenSample(seq.Filter(p.read(ctx, s.langs), isFilled), int64(n), p.filled))
	})
}

func (s *spooler) spool(spec string, pairs corpus.Pairs) (p *parallel, err error) {
	p = &parallel{name: spec, prefix: s.newPrefix()}
	err = s.write(p.prefix, &p.Sides, func(sides [2]*spool) error {
		for pair, err := range pairs {
			if err != nil {
				return err
			}
			sides[0].add(pair[0])
			sides[1].add(pair[1])
			s.task.Add(2)
			if isFilled(pair) {
				p.filled++
			}
		}
		if p.filled == 0 {
			return fault.Input("corpus %s has no pair with text on both sides", spec)
		}
		return nil
	})
	return p, err
}

func (s *spooler) mono(ctx context.Context, spec string) (texts [2]text, err error) {
	paths, err := corpus.MonoFiles(spec, s.langs)
	if err != nil {
		return texts, err
	}
	err = s.write(s.newPrefix(), &texts, func(sides [2]*spool) error {
		for side, path := range paths {
			if path == "" {
				continue
			}
			if err := sides[side].addAll(corpus.ReadLines(ctx, s.opts, path)); err != nil {
				return err
			}
			s.task.Add(sides[side].lines)
			if sides[side].filled == 0 {
				return fault.Input("%s has no text", path)
			}
		}
		return nil
	})
	return texts, err
}

// write has fill write the two files of a prefix, and describes them in texts.
func (s *spooler) write(prefix string, texts *[2]text, fill func([2]*spool) error) (err error) {
	var sides [2]*spool
	for i, lang := range s.langs {
		if sides[i], err = newSpool(prefix + "." + lang + ".zst"); err != nil {
			return err
		}
		defer func() {
			err = errors.Join(err, sides[i].close())
			texts[i] = sides[i].text
		}()
	}
	return fill(sides)
}

// A spool compresses and hashes lines. It is scratch that no later run reads, so it is not written atomically.
type spool struct {
	text
	file *os.File
	zstd *zstd.Encoder
	hash hash.Hash
	buf  *bufio.Writer // keeps the first error for close
}

func newSpool(path string) (s *spool, err error) {
	s = &spool{text: text{artifact: artifact{path: path}}, hash: sha256.New()}
	if s.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1)); err != nil {
		return nil, err
	}
	if s.file, err = os.Create(path); err != nil {
		return nil, err
	}
	s.zstd.Reset(s.file)
	s.buf = bufio.NewWriterSize(io.MultiWriter(s.zstd, s.hash), 64<<10)
	return s, nil
}

func (s *spool) add(line string) {
	_, _ = s.buf.WriteString(line)
	_ = s.buf.WriteByte('\n')
	s.lines++
	s.bytes += int64(len(line))
	if isText(line) {
		s.filled++
	}
	if token.HasUnspaced(line) {
		s.unspaced++
	}
}

func (s *spool) addAll(lines corpus.Lines) error {
	for line, err := range lines {
		if err != nil {
			return err
		}
		s.add(line)
	}
	return nil
}

func (s *spool) close() error {
	err := errors.Join(s.buf.Flush(), s.zstd.Close(), s.file.Close())
	s.Hash = hex.EncodeToString(s.hash.Sum(nil))
	return err
}
