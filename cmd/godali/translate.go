package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

func init() { register(newTranslate) }

func newTranslate() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "translate MODEL",
		Short:   "Translate standard input, line by line",
		Example: "  godali translate model < test.de > output.en",
		Args:    cobra.ExactArgs(1),
	}
	var o gonmt.TranslateOptions
	cmd.Flags().IntVar(&o.Beam, "beam", gonmt.DefaultBeam, "beam width; 1 is greedy")
	cmd.Flags().IntVar(&o.Window, "window", 0, "`lines` to read before answering them (default: 2048, or 1 from a terminal)")
	precision, text, device := addPrecision(cmd), addText(cmd), addDevice(cmd)
	out := addOut(cmd, "`file` to write (default: standard output)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if o.Beam < 1 {
			return fault.Input("--beam must be at least 1")
		}
		d, err := device.open()
		if err != nil {
			return err
		}
		defer d.Close()
		model, err := gonmt.LoadAs(d, args[0], *precision)
		if err != nil {
			return err
		}
		defer model.Close()
		ctx := cmd.Context()
		if o.Window == 0 && isTerminal(cmd.InOrStdin()) {
			o.Window = 1
		}
		if isTerminal(cmd.InOrStdin()) || out.path == "" && isTerminal(cmd.OutOrStdout()) {
			ctx = progress.With(ctx, io.Discard) // a bar would draw over the text
		}
		task := progress.Start(ctx, "translate", 0, "lines")
		defer task.Done()
		return out.write(func(w io.Writer) error {
			for line, err := range model.Translate(ctx, corpus.ReadLines(cmd.Context(), *text, "-"), o) {
				if err != nil {
					return err
				}
				if _, err := fmt.Fprintln(w, line); err != nil {
					return err
				}
				task.Add(1)
			}
			return nil
		})
	}
	return cmd
}

func isTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
