// Command godali adapts a machine translation model to a new domain.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/heap"
	"github.com/godali/godali/internal/progress"
)

const (
	exitFailed   = 1
	exitBadInput = 2
	exitStopped  = 75 // EX_TEMPFAIL: the same command carries on
)

// stopTimeout bounds the wait for a command that is stuck, say on a full pipe, after a signal.
// Slurm kills a job 30 seconds after TERM.
var stopTimeout = 20 * time.Second

var commands []func() *cobra.Command

// register adds a command to the program. Each command's file calls it from init.
// The command does its work in RunE, under cmd.Context(), which carries the progress
// reporter and the standard input that the corpus package reads as "-".
func register(build func() *cobra.Command) { commands = append(commands, build) }

func main() {
	setUpOpenMP()
	heap.Limit()
	ctx, _ := untilSignal()
	go exitIfStuck(ctx)
	os.Exit(run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// untilSignal returns a context that TERM, INT or USR1 cancels.
func untilSignal() (context.Context, context.CancelFunc) {
	return signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGUSR1)
}

// exitIfStuck ends the process if a cancelled command does not. A further INT
// does so at once; a further TERM does not, as job schedulers send several.
func exitIfStuck(ctx context.Context) {
	<-ctx.Done()
	impatient, stop := signal.NotifyContext(context.Background(), syscall.SIGINT)
	select {
	case <-impatient.Done():
	case <-time.After(stopTimeout):
	}
	stop()
	os.Exit(exitStopped)
}

// run executes one command line and returns its exit status.
func run(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := newRoot()
	root.SetArgs(append([]string{}, args...)) // nil would mean os.Args
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false
	noteStart(root, &started)
	addBuiltIns(root)

	cmd, err := root.ExecuteContextC(progress.With(corpus.WithStdin(ctx, stdin), stderr))
	if err == nil {
		return 0
	}
	if status := reported(0); errors.As(err, &status) {
		return int(status)
	}
	status, message := describe(err)
	if !started {
		status, message = exitBadInput, fmt.Sprintf("%v\nSee '%s --help'.", err, cmd.CommandPath())
	}
	_, _ = fmt.Fprintf(stderr, "%s: %s\n", cmd.CommandPath(), message)
	return status
}

// describe gives the exit status and the message for the error of a command's work.
func describe(err error) (status int, message string) {
	switch {
	case errors.Is(err, context.Canceled):
		return exitStopped, "stopped; run the same command again to finish"
	case errors.Is(err, fault.ErrInput):
		return exitBadInput, err.Error()
	}
	return exitFailed, err.Error()
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "godali",
		Short: "Adapt a machine translation model to a new domain",
		Long: "godali adapts a machine translation model to a new domain, with or without sentence pairs of it.\n" +
			"Start with 'godali demo'.\n\n" +
			"Exit status: 0 done, 1 failed, 2 bad flags or input, 75 stopped and resumable.",
		Example:       "  godali demo --out demo\n  godali translate demo/model < demo/corpus/medical.test.de",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	addVersion(root)
	config := root.PersistentFlags().String("config", "", "TOML `file` of flag values; the command line wins")
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := refuseRanks(cmd); err != nil {
			return err
		}
		if cmd.Flags().Changed("config") {
			return applyConfig(cmd, *config)
		}
		return nil
	}
	for _, build := range commands {
		root.AddCommand(build())
	}
	return root
}

// noteStart sets *started once a command's flags and arguments have been accepted,
// which tells a mistake in the command line from a failure of the work.
func noteStart(cmd *cobra.Command, started *bool) {
	if work := cmd.RunE; work != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return work(cmd, args)
		}
	} else if cmd.HasParent() { // cobra would answer a mistyped subcommand with help and status 0
		cmd.Args = cobra.NoArgs
		cmd.RunE = func(*cobra.Command, []string) error { return errors.New("a subcommand is needed") }
	}
	for _, sub := range cmd.Commands() {
		noteStart(sub, started)
	}
}
