package main

import (
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
)

func TestOnlyCommandsWithADeviceRestartForOpenMP(t *testing.T) {
	for commands := newRoot().Commands(); len(commands) > 0; {
		var cmd *cobra.Command
		if cmd, commands = commands[0], append(commands[1:], commands[0].Commands()...); cmd.HasSubCommands() || cmd.Name() == "probe" {
			continue
		}
		args := strings.Fields(cmd.CommandPath())[1:]
		assert.Equal(t, cmd.Flags().Lookup("device") != nil, mayUseDevice(args), args)
		assert.False(t, mayUseDevice(append(args, "--help")), args)
	}
	assert.True(t, mayUseDevice([]string{"--config", "settings.toml", "train"}))
	assert.True(t, mayUseDevice([]string{"analyze", "--config", "settings.toml", "lexicon"}))
}
