// Package speed times operators, CSLS, training and decoding on any device, with generated input.
package speed

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
	"github.com/godali/godali/native/nvml"
)

// Groups are the names of the benchmarks, in the order in which they run.
var Groups = []string{"operators", "csls", "train", "decode"}

const (
	// DefaultSamples is the usual number of timings of a benchmark.
	DefaultSamples = 5

	maxSamples = 1000
	maxWords   = 2_000_000
)

// Options say what to time. Zero values suit the device.
type Options struct {
	Groups    []string // some of [Groups]; none means all
	Model     string   // "tiny", "lstm", "small" (the CPU's default) or "base" (a card's): 6+6 layers of width 512
	Precision string   // of training and decoding: "auto", "fp32" or "bf16"
	Words     int      // on each side of CSLS: 10,000 on the CPU and 200,000 on a card
	Samples   int
}

// Check reports, as bad input, a setting that is out of range.
func (o Options) Check() error {
	for _, group := range o.Groups {
		if !slices.Contains(Groups, group) {
			return fault.Input("unknown benchmark %q: use %s", group, strings.Join(Groups, ", "))
		}
	}
	switch {
	case o.Samples < 0 || o.Samples > maxSamples:
		return fault.Input("%d samples: the limit is 1 to %d", o.Samples, maxSamples)
	case o.Words < 0 || o.Words > maxWords:
		return fault.Input("%d words: the limit is 1 to %d", o.Words, maxWords)
	case !slices.Contains([]string{"", "auto", "fp32", "bf16"}, o.Precision):
		return fault.Input("unknown precision %q: use auto, fp32 or bf16", o.Precision)
	}
	_, err := recipe(cmp.Or(o.Model, "small"))
	return err
}

// Includes reports whether the group is to be timed.
func (o Options) Includes(group string) bool {
	return len(o.Groups) == 0 || slices.Contains(o.Groups, group)
}

func recipe(model string) (r gonmt.Recipe, err error) {
	switch model {
	case "tiny", "small", "lstm":
		r, err = gonmt.Preset(model)
	case "base":
		r, err = gonmt.Preset("small")
		r.Shape = gonmt.Shape{EncoderLayers: 6, DecoderLayers: 6, Width: 512, FeedForward: 2048, Heads: 8}
		r.VocabSize, r.BatchTokens = 32_000, 25_000
	default:
		return r, fault.Input("unknown model %q: use tiny, small, base or lstm", model)
	}
	r.Dropout = 0.1
	return r, err
}

// A session is one run of the benchmarks.
type session struct {
	Options
	device *native.Device
	report *Report
	peaks  map[native.Type]float64 // in GFLOP/s
}

// Run times the benchmarks. One that fails does not stop the rest: the report then
// holds the others, and the error names each failure.
func Run(ctx context.Context, device *native.Device, o Options) (*Report, error) {
	if err := o.Check(); err != nil {
		return nil, err
	}
	info := device.Info()
	s := &session{Options: o, device: device, report: &Report{Version: reportVersion, Device: info}, peaks: map[native.Type]float64{}}
	s.Samples = cmp.Or(o.Samples, DefaultSamples)
	switch {
	case info.Card == nil:
		s.Model, s.Words = cmp.Or(o.Model, "small"), cmp.Or(o.Words, 10_000)
	case info.Card.Emulated:
		return nil, fault.Input("%s is the emulator, whose speed says nothing about a card", info.Card.Path)
	default:
		s.Model, s.Words = cmp.Or(o.Model, "base"), cmp.Or(o.Words, 200_000)
	}
	if o.Precision == "bf16" && info.Products == "" {
		return nil, fault.Input("%s cannot multiply in bf16: use fp32", info.Name)
	}
	s.report.Card = s.readCard()

	benchmarks := s.benchmarks()
	task := progress.Start(ctx, "bench", int64(len(benchmarks)), "benchmarks")
	defer task.Done()
	var failures []error
	for _, b := range benchmarks {
		task.Note(b.name)
		if err := s.run(ctx, b); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", b.name, err))
		}
		task.Add(1)
	}
	return s.report, errors.Join(failures...)
}

func (s *session) readCard() *nvml.Reading {
	card := s.device.Info().Card
	if card == nil {
		return nil
	}
	reading := nvml.Read(card.UUID)
	return &reading
}

// A benchmark is a name and a way to set its work up.
type benchmark struct {
	name     string
	sample   time.Duration // the least that a sample should last
	setsPeak bool
	prepare  func() (job, error)
}

// A job is work that is ready to be repeated.
type job struct {
	unit    string      // of its rate
	working native.Type // whose peak it is measured against
	// run does that many rounds and waits. It returns what the rate counts, and any floating-point operations.
	run   func(ctx context.Context, rounds int) (count, flops float64, err error)
	close func()
}

func (s *session) run(ctx context.Context, b benchmark) error {
	j, err := b.prepare()
	if err != nil {
		return err
	}
	defer j.close()
	rounds, err := warmUp(ctx, j, b.sample)
	if err != nil {
		return err
	}
	var seconds, rates, gflops []float64
	before := s.readCard()
	for range s.Samples {
		start := time.Now()
		count, flops, err := j.run(ctx, rounds)
		elapsed := time.Since(start).Seconds()
		if err != nil {
			return err
		}
		seconds, rates, gflops = append(seconds, elapsed/float64(rounds)), append(rates, count/elapsed), append(gflops, flops/elapsed/1e9)
	}
	r := Result{
		Name: b.name, Precision: j.working.String(), Unit: j.unit, Rounds: rounds * s.Samples,
		Seconds: median(seconds), Rate: median(rates), Spread: (slices.Max(rates) - slices.Min(rates)) / median(rates),
	}
	if after := s.readCard(); after != nil {
		r.Card = &CardState{Clock: after.Clock, MemoryClock: after.MemoryClock, Power: after.Power, Energy: after.Energy - before.Energy}
	}
	if b.setsPeak {
		s.peaks[j.working] = max(s.peaks[j.working], r.Rate)
	} else if peak := s.peaks[j.working]; peak > 0 {
		r.ShareOfPeak = median(gflops) / peak
	}
	s.report.Results = append(s.report.Results, r)
	return nil
}

// warmUp runs the job until caches, graphs and clocks have had time to settle,
// and returns the rounds that fill a sample. The first round, with its set-up, never decides.
func warmUp(ctx context.Context, j job, sample time.Duration) (int, error) {
	if _, _, err := j.run(ctx, 1); err != nil {
		return 0, err
	}
	for rounds := 1; ; rounds *= 2 {
		start := time.Now()
		if _, _, err := j.run(ctx, rounds); err != nil || time.Since(start) >= sample {
			return rounds, err
		}
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}
