package embed_test

import (
	"context"
	"fmt"
	"log"

	"github.com/godali/godali/lexind/embed"
	"github.com/godali/godali/native"
)

func ExampleTrain() {
	dev, err := native.Open(native.Options{Threads: 1})
	if err != nil {
		log.Fatal(err)
	}
	defer dev.Close()
	text := func(yield func(string, error) bool) {
		_ = yield("The cat sees the dog.", nil) && yield("The dog sleeps.", nil)
	}
	v, err := embed.Train(context.Background(), dev, text, embed.Options{Dim: 8, MinCount: 2, Subsample: 1})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(v.Words, len(v.Row(0)))
	// Output: [the dog .] 8
}
