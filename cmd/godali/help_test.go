package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
)

// everyCommand lists the program's commands and subcommands, and the program itself.
func everyCommand() []*cobra.Command {
	root := newRoot()
	addBuiltIns(root)
	all := []*cobra.Command{root}
	for i := 0; i < len(all); i++ {
		all = append(all, all[i].Commands()...)
	}
	return slices.DeleteFunc(all, func(cmd *cobra.Command) bool { return cmd.Name() == "probe" })
}

func TestAFlagMeansTheSameEverywhere(t *testing.T) {
	usages := map[string][]string{}
	for _, cmd := range everyCommand() {
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			usages[f.Name] = append(usages[f.Name], strings.TrimPrefix(f.Usage, "* "))
		})
	}
	for name, all := range usages {
		for _, usage := range all {
			switch shared, listed := meanings[name]; {
			case listed:
				assert.True(t, strings.HasPrefix(usage, shared), "--%s does not start with its meaning: %s", name, usage)
			case name == "out":
				assert.Regexp(t, "^`(file|folder|prefix)` to write", usage)
			default:
				assert.Equal(t, all[0], usage, "--%s has two meanings", name)
			}
		}
	}
	for name := range meanings {
		assert.Greater(t, len(usages[name]), 1, "--%s is not shared", name)
	}
}

// The manual's job script gives --threads to whatever it runs.
func TestEveryCommandThatWorksTakesThreads(t *testing.T) {
	for _, cmd := range everyCommand() {
		if builtIn := cmd.Name() == "help" || strings.Contains(cmd.CommandPath(), "completion"); !builtIn && !cmd.HasSubCommands() && cmd.HasAvailableLocalFlags() {
			assert.NotNil(t, cmd.Flag("threads"), cmd.CommandPath())
		}
	}
}
