package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
)

const maxThreads = 1024

// addLangs adds --langs. Unless it is required, the pair stays empty where the flag is not given.
func addLangs(cmd *cobra.Command, required bool) *[2]string {
	var langs [2]string
	cmd.Flags().Func("langs", "source and target language as a `pair`, such as de-en", func(s string) (err error) {
		langs, err = corpus.ParseLangs(s)
		return err
	})
	if required {
		markRequired(cmd, "langs")
	}
	return &langs
}

// addText adds --encoding and --skip-invalid.
func addText(cmd *cobra.Command) *corpus.Options {
	var opts corpus.Options
	cmd.Flags().Func("encoding", "`name` of the encoding of input without a byte-order mark (default utf-8)", func(s string) error {
		opts.Encoding = s
		return opts.Check()
	})
	cmd.Flags().BoolVar(&opts.SkipInvalid, "skip-invalid", false, "treat lines that cannot be read as blank")
	return &opts
}

// addThreads adds --threads, which also limits Go's own threads.
// The default is GOMAXPROCS, which follows CPU affinity and the cgroup quota.
func addThreads(cmd *cobra.Command) *int {
	threads := runtime.GOMAXPROCS(0)
	cmd.Flags().Func("threads", "`number` of CPU threads (default: all that this process is granted)", func(s string) (err error) {
		if threads, err = strconv.Atoi(s); err != nil || threads < 1 || threads > maxThreads {
			return fmt.Errorf("give a number from 1 to %d", maxThreads)
		}
		runtime.GOMAXPROCS(threads)
		return nil
	})
	return &threads
}

func addSeed(cmd *cobra.Command) *uint64 {
	return cmd.Flags().Uint64("seed", 1, "`number` that seeds every random choice")
}

func addPrecision(cmd *cobra.Command, note string) *string {
	return cmd.Flags().String("precision", "auto", meaning("precision", note))
}

func addTokenized(cmd *cobra.Command, tokenized *bool, note string) *bool {
	cmd.Flags().BoolVar(tokenized, "tokenized", false, meaning("tokenized", note))
	return tokenized
}

func addJSON(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, meaning("json", ""))
}

func printJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetIndent("", "  ")
	enc.SetEscapeHTML(false)
	return enc.Encode(v)
}

// An output is where a command's one result goes: the file that --out names, or else standard output.
type output struct {
	cmd  *cobra.Command
	path string // empty for standard output
}

// addOut adds --out for a file. A path that cannot be written is refused before any work starts.
func addOut(cmd *cobra.Command, note string) *output {
	out := &output{cmd: cmd}
	cmd.Flags().Func("out", withNote("`file` to write", note), func(path string) error {
		if path == "-" {
			out.path = ""
			return nil
		}
		out.path = path
		return atomicfile.Check(path)
	})
	return out
}

// toStdout is the note of an --out that may be left out.
const toStdout = "(default: standard output)"

// addOutFolder adds --out for a folder.
func addOutFolder(cmd *cobra.Command, dir *string, note string) {
	cmd.Flags().StringVar(dir, "out", "", withNote("`folder` to write", note))
}

// write replaces the file atomically, or hands write the unbuffered standard output.
func (o *output) write(write func(io.Writer) error) error {
	if o.path == "" {
		return write(o.cmd.OutOrStdout())
	}
	return atomicfile.Write(o.path, write)
}

// addCount adds a flag that refuses numbers below 1.
func addCount(cmd *cobra.Command, count *int, name, usage string) {
	cmd.Flags().Func(name, usage, func(s string) (err error) {
		if *count, err = strconv.Atoi(s); err != nil || *count < 1 {
			return errors.New("give a whole number from 1 up")
		}
		return nil
	})
}

func markRequired(cmd *cobra.Command, names ...string) {
	for _, name := range names {
		cobra.CheckErr(cmd.MarkFlagRequired(name))
	}
}
