package main

import (
	"github.com/spf13/cobra"

	"github.com/godali/godali/adapt/engine"
	"github.com/godali/godali/gonmt"
)

func init() { register(newExport) }

func newExport() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "export MODEL --format NAME --out DIR",
		Short:   "Write a model for CTranslate2 or Hugging Face's transformers",
		Example: "  godali export model --format ctranslate2 --out model-ct2",
		Args:    cobra.ExactArgs(1),
	}
	format := cmd.Flags().String("format", "", meaning("format", "ctranslate2, or huggingface for an imported model"))
	var out string
	addOutFolder(cmd, &out, "")
	markRequired(cmd, "format", "out")
	addThreads(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := engine.NeedNeural(args[0], "exporting"); err != nil {
			return err
		}
		return gonmt.Export(args[0], *format, out)
	}
	return cmd
}
