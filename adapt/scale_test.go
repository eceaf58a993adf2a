package adapt

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/heap"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

// BenchmarkStage gives the CPU time of one stage and the peak memory of its process. bench/scale.sh runs it.
func BenchmarkStage(b *testing.B) {
	name, dir := os.Getenv("SCALE_STAGE"), os.Getenv("SCALE_OUT")
	if name == "" {
		b.Skip("see bench/scale.sh")
	}
	heap.Limit()
	ctx := progress.With(b.Context(), os.Stderr)
	dev, err := native.Open(native.Options{Device: "cpu", Threads: 1})
	require.NoError(b, err)
	defer dev.Close()
	r, err := newRun(dev, Options{
		Langs: [2]string{"de", "en"}, Train: os.Getenv("SCALE_TRAIN"), Mono: os.Getenv("SCALE_MONO"), Tests: []string{os.Getenv("SCALE_TEST")},
		Method: dali, VectorEpochs: 1, TrainTokens: 4000, TuneTokens: 4000, Seed: 1, Out: b.TempDir(), Stages: filepath.Join(dir, stagesFolder),
	})
	require.NoError(b, err)
	r.folder, err = openFolder(ctx, r.Out, nil, false)
	require.NoError(b, err)
	defer r.folder.close()
	r.shelf = newShelf(b.TempDir())

	// Each stage is taken from the cache unless it is the one to measure, which ends the process.
	var lexicon, model artifact
	var pseudo pseudoCorpus
	stages := map[string]func() error{
		"input":      func() error { return r.takeInputs(ctx) },
		"subwords":   func() error { return failure(r.subwords(ctx)) },
		"align":      func() error { return failure(r.align(ctx, r.in.train)) },
		"vectors-de": func() error { return failure(r.vectors(ctx, 0)) },
		"vectors-en": func() error { return failure(r.vectors(ctx, 1)) },
		"lexicon":    func() (err error) { lexicon, err = r.induce(ctx); return err },
		"terms":      func() error { return r.reportLexicon(ctx, lexicon) },
		"base":       func() (err error) { model, err = r.baseModel(ctx); return err },
		"phrase-bt":  func() error { return failure(r.phraseTranslated(ctx, &lexicon)) },
		"overlap":    func() error { return failure(r.overlap(ctx, r.in.tests[0])) },
		"unseen":     func() error { return failure(r.unseenWords(ctx, r.in.tests[0], model)) },
		// These take the training text for the domain's, so that they grow too.
		"seed": func() error {
			aligned, err := r.align(ctx, r.in.train)
			if r.in.target = r.in.train.Sides[1]; err == nil {
				lexicon = aligned[0]
			}
			return err
		},
		"word-for-word": func() (err error) { pseudo, err = r.wordForWord(ctx, &lexicon); return err },
		"fine-tune":     func() error { return failure(r.fineTune(ctx, model, []pseudoCorpus{pseudo})) },
		"bt": func() error {
			return failure(r.backTranslate(ctx, model, 1, func(string) (artifact, error) { return model, nil }))
		},
	}
	require.Contains(b, stages, name)
	needs := map[string][]string{
		"lexicon": {"align", "vectors-de", "vectors-en"}, "terms": {"lexicon"}, "base": {"subwords"}, "phrase-bt": {"lexicon"}, "unseen": {"base"},
		"word-for-word": {"seed"}, "fine-tune": {"base", "seed", "word-for-word"}, "bt": {"base", "seed"},
	}[name]
	if name != "input" {
		needs = append([]string{"input"}, needs...)
	}
	for _, earlier := range needs {
		require.NoError(b, stages[earlier]())
	}
	before := cpuTime()
	require.NoError(b, stages[name]())
	b.ReportMetric(0, "ns/op")
	b.ReportMetric((cpuTime() - before).Seconds(), "CPU-s")
	b.ReportMetric(float64(peakMemory())/1e6, "peak-MB")
}

func failure[T any](_ T, err error) error { return err }

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for other arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
