package gonmt_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/native"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	device, err := native.Open(native.Options{Threads: 1})
	check(err)
	defer device.Close()

	recipe, err := gonmt.Preset("tiny")
	check(err)
	pairs := func(yield func([2]string, error) bool) {
		_ = yield([2]string{"Guten Morgen!", "Good morning!"}, nil) && yield([2]string{"Gute Nacht.", "Good night."}, nil)
	}
	out := filepath.Join(dir, "model")
	_, err = gonmt.Train(ctx, device, gonmt.TrainOptions{Langs: [2]string{"de", "en"}, Train: pairs, Recipe: recipe.WithBudget(2000), Out: out})
	check(err)

	model, err := gonmt.Load(device, out)
	check(err)
	defer model.Close()
	lines := func(yield func(string, error) bool) { yield("Gute Nacht.", nil) }
	for translation, err := range model.Translate(ctx, lines, gonmt.TranslateOptions{}) {
		check(err)
		fmt.Println(translation)
	}
	// Output: Good night.
}

// Every rank runs this program, started by mpirun or srun. Started alone, it trains alone.
func ExampleTrain_ranks() {
	ranks, err := native.JoinRanks()
	check(err)
	train := func() error {
		device, err := native.Open(native.Options{Ranks: ranks})
		if err != nil {
			return err
		}
		defer device.Close()
		recipe, err := gonmt.Preset("tiny")
		if err != nil {
			return err
		}
		pairs := func(yield func([2]string, error) bool) { yield([2]string{"Gute Nacht.", "Good night."}, nil) }
		_, err = gonmt.Train(context.Background(), device, gonmt.TrainOptions{Langs: [2]string{"de", "en"}, Train: pairs, Recipe: recipe, Out: "model"})
		return err
	}
	status := 0
	if err := ranks.Agree(train()); err != nil {
		if status = 1; ranks.Leads() || ranks.Lost() {
			log.Print(err)
		}
	}
	ranks.Close(status)
	os.Exit(status)
}
