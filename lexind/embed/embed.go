// Package embed trains word vectors: skip-gram with negative sampling, in which a word is the
// mean of a vector of its own and those of its character n-grams (Bojanowski et al. 2017).
package embed

import (
	"cmp"
	"context"
	"iter"
	"math/rand/v2"

	"github.com/godali/godali/internal/progress"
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
	words, batches := findSubwords(t.words, o.MinN, o.MaxN), newSampler(t, o)
	m := planModel(words, batches.size, o)
	progress.Logf(ctx, "%d words and %d rows of n-grams take %d MiB", len(t.words), words.rows-len(t.words), m.memory.Bytes()>>20)

	result := &vectors.Vectors{Words: t.words, Dim: o.Dim}
	err = dev.Run(func(s *native.Stream) error {
		s.Alloc(&m.memory)
		defer s.Free(&m.memory)
		m.initialise(s, words, o)
		if err := m.train(ctx, s, batches); err != nil {
			return err
		}
		s.WordVectors(m.Outputs, m.Subwords) // the output vectors are no longer needed
		result.Data = make([]float32, len(t.words)*o.Dim)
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
	total, read := int64(len(batches.ids))*int64(batches.options.Epochs), int64(0)
	task := progress.Start(ctx, "training word vectors", total, "words")
	defer task.Done()
	for b := range ahead(batches.batches()) {
		if err := cmp.Or(s.Err(), ctx.Err()); err != nil {
			return err
		}
		s.SetCentres(m.Centres, b.centres)
		s.SetInts(m.Negatives, b.negatives)
		s.SetFloats(m.Rate, []float32{float32(batches.options.Rate * float64(total-read) / float64(total))})
		s.Skipgram(m.Skipgram)
		task.Add(b.read - read)
		read = b.read
	}
	task.Add(total - read)
	return s.Err()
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
