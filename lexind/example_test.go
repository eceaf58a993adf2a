package lexind_test

import (
	"context"
	"fmt"

	"github.com/godali/godali/lexind"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// The English vectors are the German ones after a quarter turn, which two known pairs reveal.
func ExampleInduce() {
	german := &vectors.Vectors{Words: []string{"hund", "haus", "fieber", "tablette"}, Dim: 2, Data: []float32{1, 0, 0, 1, -1, 0, 0, -1}}
	english := &vectors.Vectors{Words: []string{"tablet", "dog", "house", "fever"}, Dim: 2, Data: []float32{1, 0, 0, 1, -1, 0, 0, -1}}
	seed := lexind.Lexicon{{Source: "hund", Target: "dog"}, {Source: "haus", Target: "house"}}

	dev, err := native.Open(native.Options{})
	if err != nil {
		panic(err)
	}
	defer dev.Close()
	lexicon, err := lexind.Induce(context.Background(), dev, german, english, lexind.MapOptions{Seed: seed})
	if err != nil {
		panic(err)
	}
	for _, e := range lexicon {
		fmt.Println(e.Source, e.Target)
	}
	// Output:
	// hund dog
	// haus house
	// fieber fever
	// tablette tablet
}
