// Command cslstime times lexind.CSLS on vectors that are in memory, for csls.py.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"time"

	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

func main() {
	threads, repeats := flag.Int("threads", 0, "CPU threads"), flag.Int("repeats", 1, "searches, of which the fastest counts")
	flag.Parse()
	seconds, err := fastest(context.Background(), flag.Arg(0), flag.Arg(1), *threads, *repeats)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(seconds)
}

func fastest(ctx context.Context, sourcePath, targetPath string, threads, repeats int) (float64, error) {
	dev, err := native.Open(native.Options{Device: "cpu", Threads: threads})
	if err != nil {
		return 0, err
	}
	defer dev.Close()
	source, err := vectors.Read(ctx, sourcePath, 0)
	if err != nil {
		return 0, err
	}
	target, err := vectors.Read(ctx, targetPath, 0)
	best := math.Inf(1)
	for i := 0; i < repeats && err == nil; i++ {
		start := time.Now()
		_, err = lexind.CSLS(ctx, dev, source, target, lexind.CSLSOptions{})
		best = min(best, time.Since(start).Seconds())
	}
	return best, err
}
