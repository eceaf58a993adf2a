package engine_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/native"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// The same calls, with another preset and its recipe, train and run a neural model.
func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	device, err := native.Open(native.Options{Device: "cpu", Threads: 1})
	check(err)
	defer device.Close()

	pairs := func(yield func([2]string, error) bool) {
		_ = yield([2]string{"Hund", "dog"}, nil) && yield([2]string{"schläft", "sleeps"}, nil)
	}
	out := filepath.Join(dir, "model")
	_, err = engine.Train(ctx, device, engine.PhrasePreset, gonmt.TrainOptions{Langs: [2]string{"de", "en"}, Train: pairs, Out: out})
	check(err)

	model, err := engine.Load(device, engine.LoadOptions{}, out)
	check(err)
	defer model.Close()
	lines := func(yield func(string, error) bool) { yield("Hund schläft", nil) }
	for translation, err := range model.Translate(ctx, lines, gonmt.TranslateOptions{}) {
		check(err)
		fmt.Println(translation)
	}
	// Output: dog sleeps
}
