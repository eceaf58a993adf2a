package lexind

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// A Method is a way to map two spaces.
type Method string

// The methods.
const (
	// Procrustes finds the rotation that best fits a seed, and refines it.
	Procrustes Method = "procrustes"
	// Adversarial learns a rotation without a seed, against a network that tries
	// to tell the languages apart, and refines it (Conneau et al. 2018).
	Adversarial Method = "adversarial"
	// SelfLearning grows its own dictionary, from a seed or from none, and then whitens
	// and re-weights both spaces (Artetxe et al. 2018).
	SelfLearning Method = "self-learning"
)

const (
	// MaxMapDim is the most dimensions that Map takes.
	MaxMapDim = 1024
	// DefaultRefinements is the usual number of rounds of refinement.
	DefaultRefinements = 5
	// NoRefinement as [MapOptions].Refinements leaves the first rotation as it is.
	NoRefinement = -1
	// DefaultAttempts is how often a method without a seed usually starts afresh before it gives up.
	DefaultAttempts = 6
)

// MapOptions say how to map.
type MapOptions struct {
	Method Method // "" means Procrustes
	// Seed holds known translations. A word is looked up as it is spelled, or failing that in any case.
	// Procrustes needs one, SelfLearning can use one, and Adversarial takes none.
	Seed        Lexicon
	Refinements int // rounds, of Procrustes and Adversarial; 0 means DefaultRefinements
	Attempts    int // without a seed; 0 means DefaultAttempts
	RandomSeed  uint64
	// Overwrite puts the mapped values in place of those given, which saves as much memory as they take.
	// The two sets must not share theirs, and after an error they are not to be used.
	Overwrite bool
}

// Check reports options that Map would refuse.
func (o MapOptions) Check() error {
	switch {
	case !slices.Contains([]Method{"", Procrustes, Adversarial, SelfLearning}, o.Method):
		return fault.Input("unknown method %q: use procrustes, adversarial or self-learning", o.Method)
	case o.Refinements < NoRefinement || o.Attempts < 0:
		return fault.Input("refinements and attempts cannot be negative")
	case o.Method == Adversarial && o.Seed != nil:
		return fault.Input("the adversarial method takes no seed lexicon")
	case o.Method == SelfLearning && o.Refinements != 0:
		return fault.Input("self-learning goes on until it converges, so it takes no number of refinements")
	case o.Attempts != 0 && !o.unsupervised():
		return fault.Input("only the adversarial method, and self-learning without a seed, make several attempts")
	}
	return nil
}

func (o MapOptions) unsupervised() bool {
	return o.Method == Adversarial || o.Method == SelfLearning && o.Seed == nil
}

// A Mapping is two languages' vectors in one space.
type Mapping struct {
	// Source and Target have the words that were given, with vectors of unit length; a zero vector stays zero.
	Source, Target *vectors.Vectors
	// W is Dim x Dim, row by row. It takes a normalised source vector x to the direction of W x.
	// It is orthogonal unless there is a TargetW, which does the same for the target's vectors.
	W, TargetW []float32
}

// Map normalises copies of both sets of vectors (unit length, zero mean, unit length again) and brings them into
// one space. Words should come most frequent first. It fails if a method without a seed does not converge.
func Map(ctx context.Context, dev *native.Device, source, target *vectors.Vectors, o MapOptions) (_ *Mapping, err error) {
	if err := cmp.Or(o.Check(), checkMappable(source, target)); err != nil {
		return nil, err
	}
	sources, targets := spaceOf(source), spaceOf(target)
	var seed []match
	if !o.unsupervised() {
		if seed, err = usablePairs(ctx, sources, targets, o.Seed); err != nil {
			return nil, err
		}
	}
	m := new(Mapping)
	err = run(ctx, dev, func(s *session) error {
		p, err := s.newMapper(sources, targets, o.RandomSeed)
		if err != nil {
			return err
		}
		w, targetW, err := p.solve(o, seed)
		if err != nil {
			return err
		}
		m.W, m.Source = s.get(w), s.download(sources, p.applyInPlace(w, p.x), o.Overwrite)
		if !targetW.Absent() {
			m.TargetW, p.y = s.get(targetW), p.applyInPlace(targetW, p.y)
		}
		m.Target = s.download(targets, p.y, o.Overwrite)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return m, nil
}

func checkMappable(source, target *vectors.Vectors) error {
	if err := checkSpaces(source, target); err != nil || source.Dim <= MaxMapDim {
		return err
	}
	return fault.Input("the vectors have %d dimensions, and at most %d can be mapped", source.Dim, MaxMapDim)
}

// A mapper holds both languages' normalised vectors on a device, a word a row.
type mapper struct {
	*session
	x, y      native.Matrix
	random    *rand.Rand
	generator *rand.PCG // of random
}

func (s *session) newMapper(sources, targets space, randomSeed uint64) (mapper, error) {
	generator := rand.NewPCG(randomSeed, 0)
	p := mapper{s, s.upload(sources), s.upload(targets), rand.New(generator), generator}
	if !s.normalise(p.x) || !s.normalise(p.y) {
		return p, errors.New("the vectors of one language all point the same way, so they cannot be mapped: train them on more text")
	}
	return p, nil
}

// top is the most frequent words, at most n.
func top(m native.Matrix, n int) native.Matrix { return m.Top(min(n, m.Rows())) }

// apply returns the rows of m after w, at unit length.
func (p mapper) apply(w, m native.Matrix) native.Matrix {
	return p.unit(p.product(plain(m), transposed(w)))
}

// applyInPlace is apply for a whole vocabulary, of which a second copy would take much memory.
func (p mapper) applyInPlace(w, m native.Matrix) native.Matrix {
	const blockRows = 4096
	defer p.scope()()
	block := p.zeros(min(blockRows, m.Rows()), m.Cols())
	for from := 0; from < m.Rows(); from += blockRows {
		rows := m.RowRange(from, min(from+blockRows, m.Rows()))
		turned := block.Top(rows.Rows())
		p.MatMul(native.MatMul{A: rows, B: w, TransposeB: true, C: turned})
		p.Convert(rows, p.unit(turned))
	}
	return m
}

func (p mapper) solve(o MapOptions, seed []match) (w, targetW native.Matrix, err error) {
	rounds, attempts := cmp.Or(o.Refinements, DefaultRefinements), cmp.Or(o.Attempts, DefaultAttempts)
	switch {
	case o.Method == Adversarial:
		w, err = p.attempt(Adversarial, attempts, func(first bool) trial { return p.refine(p.adversarial(first), rounds) })
	case o.Method != SelfLearning:
		if w = p.procrustes(seed); rounds != NoRefinement {
			w = p.refine(w, rounds).w
		}
	case seed != nil:
		w = p.selfLearn(seed, 1)
	default:
		alike := p.alikeInStructure()
		w, err = p.attempt(SelfLearning, attempts, func(bool) trial { return p.try(p.selfLearn(alike, firstKeep)) })
	}
	if o.Method == SelfLearning && cmp.Or(err, p.err()) == nil {
		dictionary, _ := p.bothWays(w, learningWords, 1)
		w, targetW = p.whitened(dictionary)
	}
	return w, targetW, err
}
