package align_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/godali/godali/lexind/align"
)

func ExampleTrain() {
	pairs := func(yield func([2]string, error) bool) {
		_ = yield([2]string{"Das Haus.", "The house."}, nil) &&
			yield([2]string{"Das Buch.", "The book."}, nil) &&
			yield([2]string{"Ein Buch.", "A book."}, nil)
	}
	ctx := context.Background()
	alignment, err := align.Train(ctx, pairs, align.Options{})
	if err != nil {
		log.Fatal(err)
	}
	if err := alignment.WritePharaoh(os.Stdout); err != nil {
		log.Fatal(err)
	}
	fmt.Println(alignment.SeedLexicon(ctx))
	// Output:
	// 0-0 1-1 2-2
	// 0-0 1-1 2-2
	// 0-0 1-1 2-2
	// [{. . 3} {das the 2} {buch book 2} {haus house 1} {ein a 1}] <nil>
}
