package main

import (
	"strings"

	"github.com/spf13/cobra"
)

// meanings says once what each flag means that several commands define for themselves.
// The word in back quotes names the value in the help.
var meanings = map[string]string{
	"base":            "`model` folder to fine-tune, instead of training a new one",
	"baseline":        "`system` that others are compared with by the paired bootstrap",
	"batch-sentences": "most `sentences` in a batch",
	"beam":            "beam `width` in translation, from 1 (greedy) to 200",
	"dev":             "`corpus` that picks a model's weights",
	"device":          "`name` of the device: auto, cpu or cuda[:N]",
	"domain":          "domain `tag` to translate with",
	"format":          "`name` of the format to write",
	"glossary":        "`file` of source and target terms to keep to, which keep their case and may be phrases",
	"gold":            "`file` of the right translations of words",
	"in-domain":       "`corpus` of the domain's sentence pairs",
	"json":            "print the result as JSON",
	"learning-rate":   "highest learning `rate`",
	"length-cap":      "most subwords of a translation, as a `ratio` of its source's",
	"lexicon":         "`file` of source words and their translations",
	"max-vocab":       "`number` of words of each language to use",
	"method":          "`name` of the method",
	"mono":            "`prefix` of the domain's monolingual text",
	"precision":       "`type` of the matrix products: auto (the device's fastest), fp32 or bf16",
	"preset":          "`name` of the model's size and training recipe",
	"pseudo":          "`corpus` of pseudo pairs",
	"seed-lexicon":    "`file` of the known translations that a mapping starts from",
	"stages":          "`folder` of cached stages to share with other runs (default: stages in --out)",
	"subwords":        "`path` of the subwords to use",
	"test":            "`corpus` to test on",
	"tokenized":       "the text already has spaces between its words, in Chinese, Japanese or Thai too",
	"train":           "`corpus` that a model learns from",
	"train-tokens":    "`number` of target subwords to train a model on",
	"vocab-size":      "`number` of subwords to learn, the 256 bytes and 3 reserved ids included",
}

// corpusHelp is for the help of a command that reads sentence pairs.
const corpusHelp = "A corpus is a prefix (general/train finds train.de and train.en, plain, .gz or .zst), two paths\n" +
	"joined by a comma, or one TSV or TMX file."

// meaning is the help of a shared flag, and then a command's own note: its choices, its default or what it does with the value.
func meaning(name, note string) string { return withNote(meanings[name], note) }

func withNote(usage, note string) string {
	switch {
	case note == "":
		return usage
	case strings.HasPrefix(note, "("):
		return usage + " " + note
	}
	return usage + "; " + note
}

// addBuiltIns adds cobra's own commands, with examples. They write to the output that root has now.
func addBuiltIns(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  godali help analyze hits"
		case "completion":
			cmd.Example = "  source <(godali completion bash)"
			for _, shell := range cmd.Commands() {
				shell.Example = "  godali completion " + shell.Name() + " > godali." + shell.Name()
			}
		}
	}
}
