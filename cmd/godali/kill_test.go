package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/toy"
)

var kills = flag.Int("kills", 0, "interrupt adapt on the demo's corpus at least this often, and in every stage")

const partialPrefix = ".godali-partial-"

var (
	stageLine   = regexp.MustCompile(`(?m)^\[(.*)\] (started|done earlier|done in)`)
	partialName = regexp.MustCompile(regexp.QuoteMeta(partialPrefix) + `([a-z][^+\x00]*)\+`) // of a result
	varying     = regexp.MustCompile(`(stage|report|\.godali|fetch)\.(json|html)$|/cells/`)
)

// tree gives the hash of each file under dir, by its path. Those that hold times, paths or addresses get none.
func tree(t *testing.T, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, e fs.DirEntry, err error) error {
		if files[path] = ""; err == nil && !e.IsDir() && !varying.MatchString(path) {
			files[path], err = atomicfile.Hash(filepath.Join(dir, path))
		}
		return err
	}))
	return files
}

// An ordeal interrupts one adapt command again and again, in a folder that holds the results of other settings.
type ordeal struct {
	t             *testing.T
	args          []string
	before, after string                   // the folder as it is found, and as one unbroken run leaves it
	lasts         map[string]time.Duration // each stage and publication of that run, by its place
	total         time.Duration
	random        *rand.Rand
	aimed, landed map[string]int // by place
	count         int
	resumed       int // stages that carried on from inside
}

func newOrdeal(t *testing.T) *ordeal {
	pairs, budget := 200, []string{"--train-tokens", "9000", "--tune-tokens", "2000", "--vector-epochs", "2"}
	if *kills > 0 {
		pairs, budget = demoPairs, []string{"--train-tokens", "60000", "--tune-tokens", "50000"}
	}
	c, err := toy.Write(t.TempDir(), pairs, 1)
	require.NoError(t, err)
	args := []string{"adapt", "--langs", "de-en", "--train", c.Train, "--mono", c.Mono, "--preset", "tiny", "--beam", "2", "--device", "cpu", "--threads", "1"}
	o := &ordeal{
		t: t, args: slices.Concat(args, budget, []string{"--method", "dali+bt", "--dev", c.Dev, "--test", c.Test, "--out"}), before: t.TempDir(),
		lasts: map[string]time.Duration{}, random: rand.New(rand.NewPCG(1, 1)), aimed: map[string]int{}, landed: map[string]int{},
	}
	succeed(t, "", append(args, "--method", "copy", "--train-tokens", "500", "--vocab-size", "300", "--out", o.before)...)

	o.after = o.newFolder()
	p, start := newProcess(t, append(o.args, o.after)...).start(t), time.Now()
	log, began := "", start
	for line := range p.lines {
		earlier := placeIn(log)
		if log += line + "\n"; earlier == "" {
			began = time.Now()
		} else {
			o.lasts[earlier] = time.Since(began)
		}
	}
	status, _ := p.end()
	require.Zero(t, status, log)
	require.NotContains(t, log, "done earlier")
	o.total = time.Since(start)
	return o
}

func (o *ordeal) newFolder() string {
	dir := o.t.TempDir()
	require.NoError(o.t, os.CopyFS(dir, os.DirFS(o.before)))
	return dir
}

// placeIn numbers and names the stage that a log ends in, if any.
func placeIn(log string) (place string) {
	n := 0
	for _, m := range stageLine.FindAllStringSubmatch(log, -1) {
		if place = ""; m[2] != "done in" {
			n++
		}
		if m[2] == "started" {
			place = fmt.Sprintf("%02d %s", n, m[1])
		}
	}
	return place
}

// publications sends the place of each result that starts to be published in dir.
func publications(t *testing.T, dir string) (places chan string, stop func() error) {
	fd, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	require.NoError(t, err)
	events := os.NewFile(uintptr(fd), "inotify")
	_, err = unix.InotifyAddWatch(fd, dir, unix.IN_CREATE)
	require.NoError(t, err)
	places = make(chan string, 64)
	go func() {
		for buffer := make([]byte, 4096); ; {
			n, err := events.Read(buffer)
			if err != nil {
				return
			}
			for _, m := range partialName.FindAllSubmatch(buffer[:n], -1) {
				places <- "publishing " + string(m[1])
			}
		}
	}()
	return places, events.Close
}

// await returns at the moment to interrupt p: after a random time with that mean, or if aim says so soon after a place is reached.
func (o *ordeal) await(p *process, out string, mean time.Duration, aim func(place string) bool) {
	published, stop := publications(o.t, out)
	defer func() { _ = stop() }()
	var moment <-chan time.Time
	for log, working := "", false; ; {
		select {
		case line, more := <-p.lines:
			if !more {
				return
			}
			first := log == ""
			log += line + "\n"
			place, started := placeIn(log), strings.HasSuffix(line, "] started")
			switch {
			case started && aim(place):
				o.aimed[place]++
				moment = time.After(time.Duration(o.random.Int64N(int64(o.lasts[place]>>(2*o.aimed[place]-1)) + 1)))
			case mean > 0 && moment == nil && (started && !working || first && o.random.IntN(6) == 0): // now and then while it reads its input
				moment = time.After(time.Duration(o.random.ExpFloat64() * float64(mean)))
			}
			working = working || started
		case place := <-published:
			if aim(place) {
				o.aimed[place]++
				return
			}
		case <-moment:
			return
		}
	}
}

// round restarts the command in a new folder until it finishes. It is interrupted at random until that has happened so often in all.
func (o *ordeal) round(signals []syscall.Signal, random int, aim func(place string) bool) {
	t, out := o.t, o.newFolder()
	for {
		mean := o.total / time.Duration(min(random, 30))
		if o.count >= random {
			mean = 0
		}
		p, signal := newProcess(t, append(o.args, out)...).start(t), signals[o.count%len(signals)]
		o.await(p, out, mean, aim)
		status, log := p.stop(t, signal)
		require.NotRegexp(t, "damaged|passing over|has changed", log)
		o.resumed += strings.Count(log, "resuming after")
		if status == 0 {
			break
		}
		require.Equal(t, map[bool]int{true: -1, false: exitStopped}[signal == syscall.SIGKILL], status, log)
		o.count++
		o.landed[o.inspect(out, log, signal == syscall.SIGKILL)]++
	}
	require.Equal(t, tree(t, o.after), tree(t, out))
}

// inspect checks what an interrupted run left, and returns the place that it had reached.
func (o *ordeal) inspect(out, log string, killed bool) (place string) {
	t := o.t
	for _, name := range o.results() {
		hashes := make([]string, 3)
		for i, dir := range []string{o.before, o.after, out} {
			hashes[i], _ = atomicfile.Hash(filepath.Join(dir, name))
		}
		if data, _ := os.ReadFile(filepath.Join(out, name)); strings.HasPrefix(name, "report.") {
			require.True(t, json.Valid(data) || bytes.Contains(data, []byte("</html>")), "%s is cut short", name)
		} else {
			require.Contains(t, hashes[:2], hashes[2], "%s is neither the old one nor the new", name)
		}
	}
	var partial []string
	for path := range tree(t, out) {
		if strings.HasPrefix(filepath.Base(path), partialPrefix) {
			partial = append(partial, path)
		}
		if m := partialName.FindStringSubmatch(path); m != nil && filepath.Dir(path) == "." {
			place = "publishing " + m[1]
		}
	}
	require.LessOrEqual(t, len(partial), map[bool]int{true: 6}[killed], "litter accumulates: %q", partial)
	if stage := placeIn(log); stage != "" {
		return stage
	} else if place == "" {
		return "between stages"
	}
	return place
}

func (o *ordeal) results() (names []string) {
	entries, err := os.ReadDir(o.after)
	require.NoError(o.t, err)
	for _, e := range entries {
		if e.Name() != "stages" && e.Name()[0] != '.' {
			names = append(names, e.Name())
		}
	}
	return names
}

func TestInterruptedAdaptEndsWithTheSameBytes(t *testing.T) {
	o := newOrdeal(t)
	places := slices.Collect(maps.Keys(o.lasts))
	for _, name := range o.results() {
		places = append(places, "publishing "+name)
	}
	require.Contains(t, strings.Join(places, " "), "back-translate")
	missed := func(place string) bool { return o.landed[place] == 0 && o.aimed[place] < 12 }

	o.round([]syscall.Signal{syscall.SIGKILL}, max(*kills, 4), func(place string) bool {
		return *kills > 0 && missed(place) || place == "publishing model" && o.aimed[place] == 0
	})
	for n := 0; *kills > 0 && n < 20 && (o.count < *kills || slices.ContainsFunc(places, missed)); n++ {
		o.round([]syscall.Signal{syscall.SIGKILL}, *kills, missed)
	}
	t.Logf("%d kills; %d stages carried on from inside; %v", o.count, o.resumed, o.landed)
	require.GreaterOrEqual(t, o.count, max(*kills, 1))
	for _, place := range places {
		assert.True(t, *kills == 0 || o.landed[place] > 0, "no kill landed in %s", place)
	}

	o.aimed, o.landed, o.count, o.resumed = map[string]int{}, map[string]int{}, 0, 0
	o.round([]syscall.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1}, 3, func(place string) bool { return o.aimed[place] == 0 && o.lasts[place] > 0 })
	t.Logf("%d stops; %d stages carried on from inside; %v", o.count, o.resumed, o.landed)
	assert.Positive(t, o.count)
}
