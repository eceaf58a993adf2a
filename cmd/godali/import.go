package main

import (
	"github.com/spf13/cobra"

	"github.com/godali/godali/gonmt"
)

func init() { register(newImport) }

func newImport() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "import FOLDER --out MODEL",
		Short: "Import a pretrained Marian model from a Hugging Face folder",
		Long: "Import a Marian model, such as one of OPUS-MT's, for translate, train --base and adapt --base.\n" +
			"Without --langs, the languages are those that the folder's tokenizer_config.json names.",
		Example: "  hf download Helsinki-NLP/opus-mt-de-en --local-dir opus-mt-de-en\n  godali import opus-mt-de-en --out base",
		Args:    cobra.ExactArgs(1),
	}
	var out string
	addOutFolder(cmd, &out, "")
	langs := addLangs(cmd, false)
	markRequired(cmd, "out")
	addThreads(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return gonmt.Import(cmd.Context(), args[0], out, *langs)
	}
	return cmd
}
