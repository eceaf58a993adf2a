// Command api times one call of godali's Go packages, for bench/harness.
//
//	godali-api [-profile FILE] JOB SETTINGS
//
// SETTINGS is JSON. The best time and the job's value go to job.json, as from the harness's Python jobs.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/heap"
	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/embed"
	"github.com/godali/godali/native"
)

const maxRepeats = 10

// settings are those of every job.
type settings struct {
	Paths     []string
	Langs     [2]string
	Out       string
	Model     string
	Precision string
	Map       lexind.MapOptions
	Embed     embed.Options
	Search    gonmt.TranslateOptions
}

// A job gets its input ready, and hands the work to time.
type job struct {
	settings `json:"-"`
	ctx      context.Context
	device   *native.Device
	patience time.Duration // for which the work is repeated

	Wall  float64 `json:"wall"`
	CPU   float64 `json:"cpu"`
	Value any     `json:"value"`
}

var jobs = map[string]func(*job) error{
	"read-pairs": readPairs, "read-vectors": readVectors, "write-vectors": writeVectors,
	"read-lexicon": readLexicon, "write-lexicon": writeLexicon, "load-model": loadModel,
	"tokenize": tokenize, "cut-words": cutWords, "encode": encode, "score": score,
	"train-ngrams": trainNGrams, "query-ngrams": queryNGrams,
	"embed": trainVectors, "align": alignWords, "map": mapSpaces, "csls": csls, "translate": translate,
}

func main() {
	profile := flag.String("profile", "", "file for a CPU profile")
	flag.Parse()
	heap.Limit()
	if err := run(flag.Arg(0), flag.Arg(1), *profile); err != nil {
		log.Fatal(err)
	}
}

func run(name, settings, profile string) (err error) {
	do, known := jobs[name]
	if !known {
		return fmt.Errorf("there is no job %q", name)
	}
	seconds, _ := strconv.ParseFloat(os.Getenv("GODALI_BENCH_PATIENCE"), 64) // once, if it is not set
	j := &job{ctx: context.Background(), patience: time.Duration(seconds * float64(time.Second)), Wall: math.Inf(1)}
	decoder := json.NewDecoder(strings.NewReader(settings))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&j.settings); err != nil {
		return err
	}
	if j.device, err = native.Open(native.Options{Device: "cpu"}); err != nil {
		return err
	}
	defer j.device.Close()
	if profile != "" {
		file, err := os.Create(profile)
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	if err := do(j); err != nil {
		return err
	}
	report, err := json.Marshal(j)
	if err != nil {
		return err
	}
	return os.WriteFile("job.json", report, 0o666)
}

// timed keeps the best time of some work, by the rule of harness/clock.py, and returns its last value.
func timed[T any](j *job, work func() (T, error)) (value T, err error) {
	first := time.Now()
	for i := 0; i == 0 || err == nil && i < maxRepeats && time.Since(first) < j.patience; i++ {
		runtime.GC()
		start, cpu := time.Now(), cpuSeconds()
		value, err = work()
		if wall := time.Since(start).Seconds(); wall < j.Wall {
			j.Wall, j.CPU = wall, cpuSeconds()-cpu
		}
	}
	return value, err
}

// report is timed, for work whose value is the job's.
func (j *job) report(work func() (any, error)) (err error) {
	j.Value, err = timed(j, work)
	return err
}

func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on bad arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

func (j *job) lines(path int) corpus.Lines {
	return corpus.ReadLines(j.ctx, corpus.Options{}, j.Paths[path])
}

func (j *job) pairs() corpus.Pairs {
	return corpus.ReadPairs(j.ctx, corpus.Options{}, strings.Join(j.Paths, ","), j.Langs)
}

// sum adds up a measure of each item of a stream.
func sum[T any](stream func(func(T, error) bool), measure func(T) int) (total int, err error) {
	for item, err := range stream {
		if err != nil {
			return 0, err
		}
		total += measure(item)
	}
	return total, nil
}
