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

// Two methods at two seeds. The models are trained for only a moment, so their scores are not shown.
func ExampleExperiment() {
	check := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	dir, err := os.MkdirTemp("", "example")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	for name, text := range map[string]string{
		"general.tsv": "Wo ist die Katze?\tWhere is the cat?\n",
		"medical.en":  "The ointment contains zinc.\n",
		"test.tsv":    "Wo ist die Salbe?\tWhere is the ointment?\n",
		"study.toml": `
			langs = "de-en"
			method = ["unadapted", "copy"]
			seed = [1, 2]
			preset = "tiny"
			train-tokens = 100
			beam = 1
			general = { train = "general.tsv" }
			domains.medical = { mono = "medical", test = "test.tsv" }`,
	} {
		check(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}

	dev, err := native.Open(native.Options{Threads: 1})
	check(err)
	defer dev.Close()
	comparison, err := adapt.Experiment{File: filepath.Join(dir, "study.toml"), Out: filepath.Join(dir, "run")}.Run(context.Background(), dev)
	check(err)
	for _, row := range comparison.Rows { // comparison.Markdown() is the whole table
		fmt.Println(row.Label)
	}
	// Output:
	// unadapted
	// unadapted,seed=2
	// unadapted,mean of 2 seeds
	// copy
	// copy,seed=2
	// copy,mean of 2 seeds
}
