// Package embed trains word vectors: skip-gram with negative sampling, in which a word is the
// mean of a vector of its own and those of its character n-grams (Bojanowski et al. 2017).
package embed

import (
	"cmp"
	"context"
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/resume"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
	_ "github.com/godali/godali/native/conformance" // checks a card on its first use
)

// damping is how fast a row's steps shrink as its gradients add up; see native.Skipgram.
const damping = 1e-3

// Train learns a vector for each case-folded token (word, number or punctuation mark) of the text.
// It ranges over the lines once, and then holds four bytes a token. No context crosses a line's end.
// The same text, options, device and build give the same bits, on any number of threads.
func Train(ctx context.Context, dev *native.Device, lines iter.Seq2[string, error], o Options) (*vectors.Vectors, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	o = o.withDefaults()
	t, err := readText(ctx, lines, o.MinCount)
	if err != nil {
		return nil, err
	}
	words, batches := findSubwords(t.Words, o.MinN, o.MaxN), newSampler(t, o)
	m := planModel(words, batches.size, o)
	progress.Logf(ctx, "%d words and %d rows of n-grams take %d MiB", len(t.Words), words.rows-len(t.Words), m.memory.Bytes()>>20)

	result := &vectors.Vectors{Words: t.Words, Dim: o.Dim}
	err = dev.Run(func(s *native.Stream) error {
		s.Alloc(&m.memory)
		defer s.Free(&m.memory)
		m.initialise(s, words, o)
		if err := m.train(ctx, s, batches); err != nil {
			return err
		}
		s.WordVectors(m.Outputs, m.Subwords) // the output vectors are no longer needed
		result.Data = make([]float32, len(t.Words)*o.Dim)
		s.Floats(m.Outputs.ColRange(0, o.Dim), result.Data)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

type model struct {
	native.Skipgram
	memory native.Buffer
}

func planModel(words subwords, batchSize int, o Options) *model {
	m := &model{}
	b, v, r := &m.memory, len(words.starts)-1, words.rows
	width := (o.Dim + native.SkipgramLanes - 1) / native.SkipgramLanes * native.SkipgramLanes
	m.Skipgram = native.Skipgram{
		Subwords: native.Subwords{
			Inputs: b.Matrix(native.F32, r, width),
			Shares: b.Matrix(native.F32, 1, len(words.shares)),
			Starts: b.Matrix(native.I32, 1, v+1),
			Pieces: b.Matrix(native.I32, 1, len(words.pieces)),
		},
		Outputs:   b.Matrix(native.F32, v, width),
		Squares:   b.Matrix(native.F32, 1, r+v),
		Centres:   b.Matrix(native.I32, batchSize, 3),
		Negatives: b.Matrix(native.I32, batchSize/native.SkipgramGroup, o.draws()),
		Rate:      b.Matrix(native.F32, 1, 1),
		Window:    o.Window, NegativeWeight: float32(o.Negatives) / float32(o.draws()), Damping: damping,
	}
	return m
}

// initialise draws the words' own rows from ±1/Dim. All other rows start at 0.
func (m *model) initialise(s *native.Stream, words subwords, o Options) {
	s.SetFloats(m.Shares, words.shares)
	s.SetInts(m.Starts, words.starts)
	s.SetInts(m.Pieces, words.pieces)
	const step = 1024
	rng, values := rand.New(rand.NewPCG(o.Seed, 0)), make([]float32, step*o.Dim)
	for first, v := 0, m.Outputs.Rows(); first < v && s.Err() == nil; first += step {
		for i := range values {
			values[i] = (2*rng.Float32() - 1) / float32(o.Dim)
		}
		rows := m.Inputs.RowRange(first, min(first+step, v)).ColRange(0, o.Dim)
		s.SetFloats(rows, values[:rows.Rows()*o.Dim])
	}
}

func (m *model) train(ctx context.Context, s *native.Stream, batches *sampler) error {
	const name = "vectors"
	total, last := int64(len(batches.Tokens))*int64(batches.options.Epochs), batch{next: batches.place}
	state := m.state(s, &last)
	if found, err := resume.Load(ctx, name, state); err != nil {
		return err
	} else if found {
		progress.Logf(ctx, "resuming after %d of %d words", last.read, total)
	}
	batches.place = last.next
	task := progress.Start(ctx, "training word vectors", total, "words")
	defer task.Done()
	task.Resume(last.read)
	for b := range ahead(batches.batches()) {
		s.SetCentres(m.Centres, b.centres)
		s.SetInts(m.Negatives, b.negatives)
		s.SetFloats(m.Rate, []float32{float32(batches.options.Rate * float64(total-last.read) / float64(total))})
		s.Skipgram(m.Skipgram)
		task.Add(b.read - last.read)
		last = b
		if err := cmp.Or(s.Err(), resume.Keep(ctx, name, state)); err != nil {
			return err
		}
	}
	task.Add(total - last.read)
	return s.Err()
}

// state is the model, and the place after the last batch that it learnt from.
func (m *model) state(s *native.Stream, last *batch) resume.State {
	return func(f *resume.File) {
		resume.Value(f, &last.read)
		resume.Value(f, &last.next.rng)
		resume.Slice(f, &last.next.shuffles)
		resume.Value(f, &last.next.taken)
		resume.Value(f, &last.next.passed)
		resume.Slice(f, &last.next.rest)
		const step = 4096
		var values []float32
		for _, matrix := range []native.Matrix{m.Inputs, m.Outputs, m.Squares} {
			for first := 0; first < matrix.Rows(); first += step {
				rows := matrix.RowRange(first, min(first+step, matrix.Rows()))
				if n := rows.Rows() * rows.Cols(); !f.Loading() {
					values = slices.Grow(values[:0], n)[:n]
					s.Floats(rows, values)
				}
				if resume.Slice(f, &values); f.Loading() {
					s.SetFloats(rows, values)
				}
			}
		}
		f.Fail(s.Err())
	}
}

// ahead prepares the next batches while the device works.
func ahead(batches iter.Seq[batch]) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		ready, stop := make(chan batch, 4), make(chan struct{})
		defer close(stop)
		go func() {
			defer close(ready)
			for b := range batches {
				select {
				case ready <- b:
				case <-stop:
					return
				}
			}
		}()
		for b := range ready {
			if !yield(b) {
				return
			}
		}
	}
}
