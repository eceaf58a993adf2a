package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/ranks"
	"github.com/godali/godali/native"
)

const usesRanks = "uses ranks"

// A reported error has been shown, here or by another rank, and is only the exit status.
type reported int

func (r reported) Error() string { return fmt.Sprintf("exit status %d", int(r)) }

// runOnRanks sets the work of a command that srun or mpirun may start several times.
// The ranks are nil in a process that is alone. Only rank 0 prints, and all end with one status.
func runOnRanks(cmd *cobra.Command, work func(*native.Ranks) error) {
	cmd.Annotations = map[string]string{usesRanks: ""}
	cmd.RunE = func(*cobra.Command, []string) error {
		group, err := native.JoinRanks()
		if err != nil {
			return err
		} else if group == nil {
			return work(nil)
		}
		if !group.Leads() {
			cmd.SetContext(progress.With(cmd.Context(), io.Discard))
			cmd.SetOut(io.Discard)
		}
		progress.Logf(cmd.Context(), "%d ranks share each batch", group.Place().Size)
		status := 0
		if err := group.Agree(work(group)); err != nil {
			var message string
			if status, message = describe(err); group.Leads() || group.Lost() {
				cmd.PrintErrf("%s: %s\n", cmd.CommandPath(), message)
			}
		}
		if group.Close(status); status != 0 {
			return reported(status)
		}
		return nil
	}
}

// refuseRanks keeps several copies of a command from doing the same work in the same files.
func refuseRanks(cmd *cobra.Command) error {
	size, variable := ranks.Launched()
	if _, uses := cmd.Annotations[usesRanks]; uses || size == 1 || cmd.Name() == "help" {
		return nil
	}
	return fault.Input("%d ranks were launched (%s), and only 'godali train' can use them: start one, "+
		"or set GODALI_RANKS=1 if each has work and files of its own", size, variable)
}
