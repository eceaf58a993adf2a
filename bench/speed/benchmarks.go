package speed

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
	"github.com/godali/godali/native/conformance"
)

const (
	shortSample = 20 * time.Millisecond
	longSample  = 250 * time.Millisecond
	dimensions  = 300
)

// benchmarks lists the products that measure the peaks, and then what was asked for.
func (s *session) benchmarks() (list []benchmark) {
	info := s.device.Info()
	side, sentences := 1024, 64
	if info.Card != nil {
		side, sentences = 8192, 1024
	}
	for _, t := range []native.Type{native.F32, native.BF16} {
		if t == native.BF16 && info.Products == "" {
			continue
		}
		for _, layout := range []string{"nn", "nt"} {
			name := fmt.Sprintf("peak/%d_%s", side, layout)
			list = append(list, benchmark{name, 2 * shortSample, true, func() (job, error) { return s.product(t, side, layout == "nt") }})
		}
	}
	for _, c := range conformance.Cases(info) {
		if c.Realistic && s.Includes("operators") {
			list = append(list, benchmark{c.Operator + "/" + c.Name, shortSample, false, func() (job, error) { return s.operator(c) }})
		}
	}
	add := func(group, name string, prepare func() (job, error)) {
		if s.Includes(group) {
			list = append(list, benchmark{group + "/" + name, longSample, false, prepare})
		}
	}
	add("csls", fmt.Sprintf("%dx%[1]dx%d", s.Words, dimensions), s.csls)
	r, _ := recipe(s.Model) // Check has seen the name
	for _, optimiser := range []string{gonmt.Adam, gonmt.Muon} {
		r := r
		r.Optimizer = optimiser
		add("train", s.Model+"/"+optimiser, func() (job, error) { return rehearse(gonmt.RehearseTraining(s.device, r, s.Precision)) })
	}
	for _, beam := range []int{1, gonmt.DefaultBeam} {
		add("decode", fmt.Sprintf("%s/beam_%d", s.Model, beam), func() (job, error) {
			return rehearse(gonmt.RehearseTranslation(s.device, r, s.Precision, sentences, beam))
		})
	}
	return list
}

func normal(random *rand.Rand, n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(random.NormFloat64())
	}
	return values
}

// product squares an n x n matrix. Its values are random, as a card multiplies zeros faster.
func (s *session) product(t native.Type, n int, transposeB bool) (job, error) {
	var plan native.Buffer
	p := native.MatMul{A: plan.Matrix(t, n, n), B: plan.Matrix(t, n, n), C: plan.Matrix(t, n, n), TransposeB: transposeB}
	run := func(ctx context.Context, rounds int) (count, flops float64, err error) {
		flops = 2 * float64(n) * float64(n) * float64(n) * float64(rounds)
		return flops / 1e9, flops, s.device.Run(func(s *native.Stream) error {
			if !plan.Allocated() {
				const block = 256
				s.Alloc(&plan)
				values := normal(rand.New(rand.NewPCG(1, 1)), (block+1)*n)
				for i := 0; i < n; i += block {
					s.SetFloats(p.A.RowRange(i, i+block), values[i/block:][:block*n])
				}
				s.Convert(p.B, p.A)
			}
			for range rounds {
				s.MatMul(p)
			}
			return ctx.Err()
		})
	}
	free := func() {
		_ = s.device.Run(func(s *native.Stream) error { // the next benchmark meets any error again
			s.Free(&plan)
			return nil
		})
	}
	return job{"GFLOP/s", t, run, free}, nil
}

func (s *session) operator(c conformance.Case) (job, error) {
	loop, err := c.Loop(s.device)
	if err != nil {
		return job{}, err
	}
	run := func(_ context.Context, rounds int) (count, flops float64, err error) {
		work := loop.Work * float64(rounds)
		if loop.Unit == "GFLOP/s" {
			flops = work
		}
		return work / 1e9, flops, loop.Run(rounds)
	}
	return job{loop.Unit, c.Type, run, loop.Close}, nil
}

// csls finds mutual neighbours, from vectors in host memory to a lexicon there.
// Each target vector is a source vector plus as much noise again. The work counted is one product of the two.
func (s *session) csls() (job, error) {
	random, words := rand.New(rand.NewPCG(1, 1)), make([]string, s.Words)
	for i := range words {
		words[i] = strconv.Itoa(i)
	}
	source := &vectors.Vectors{Words: words, Dim: dimensions, Data: normal(random, s.Words*dimensions)}
	target := &vectors.Vectors{Words: words, Dim: dimensions, Data: normal(random, s.Words*dimensions)}
	for i, j := range random.Perm(s.Words) {
		for k, x := range source.Row(i) {
			target.Row(j)[k] += x
		}
	}
	run := func(ctx context.Context, rounds int) (count, flops float64, err error) {
		count = float64(s.Words) * float64(rounds)
		for ; rounds > 0 && err == nil; rounds-- {
			_, err = lexind.CSLS(progress.With(ctx, io.Discard), s.device, source, target, lexind.CSLSOptions{})
		}
		return count, 2 * count * float64(s.Words) * dimensions, err
	}
	return job{"words/s", s.device.Info().Fastest, run, func() {}}, nil
}

func rehearse(r *gonmt.Rehearsal, err error) (job, error) {
	if err != nil {
		return job{}, err
	}
	run := func(ctx context.Context, rounds int) (count, flops float64, err error) {
		work, err := r.Run(ctx, rounds)
		return float64(work.Tokens), work.FLOPs, err
	}
	return job{"tokens/s", r.Type, run, r.Close}, nil
}
