package adapt_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/godali/godali/adapt"
	"github.com/godali/godali/native"
)

// This run brings its own lexicon, and stops once the pairs for fine-tuning are made.
// Without Lexicon and Until, it would induce the lexicon, then train and adapt a model.
func ExampleRun() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	in := func(name string) string { return filepath.Join(dir, name) }
	for name, text := range map[string]string{
		"general.tsv": "Wo ist die Salbe?\tWhere is the ointment?\n",
		"medical.en":  "The ointment contains zinc.\n",
		"terms.txt":   "die the\nsalbe ointment\nenthält contains\n",
	} {
		check(os.WriteFile(in(name), []byte(text), 0o600))
	}

	dev, err := native.Open(native.Options{})
	check(err)
	defer dev.Close()
	_, err = adapt.Run(context.Background(), dev, adapt.Options{
		Langs: [2]string{"de", "en"}, Train: in("general.tsv"), Mono: in("medical"),
		Lexicon: in("terms.txt"), Until: "pseudo", Out: in("run"),
	})
	check(err)
	pseudo, err := os.ReadFile(in("run/pseudo.de"))
	check(err)
	fmt.Print(string(pseudo))
	// Output: Die Salbe enthält zinc.
}
