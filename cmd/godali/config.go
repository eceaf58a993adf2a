package main

import (
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/godali/godali/internal/tomlfile"
)

// applyConfig sets, from a TOML file, the flags of cmd that the command line left unset.
func applyConfig(cmd *cobra.Command, path string) error {
	keys, err := tomlfile.Read(cmd.Context(), path)
	if err != nil {
		return err
	}
	for _, key := range keys {
		if err := setFlag(cmd.Flags(), key); err != nil {
			return key.Errorf("%w", err)
		}
	}
	return nil
}

func setFlag(flags *pflag.FlagSet, key tomlfile.Key) error {
	flag := flags.Lookup(key.Name)
	if flag == nil || key.Name == "config" || key.Name == "help" {
		return errors.New("this command has no such flag")
	}
	if flag.Changed {
		return nil
	}
	_, isList := key.Value.([]any)
	if _, repeatable := flag.Value.(pflag.SliceValue); isList && !repeatable {
		return errors.New("give one value, not a list")
	}
	for _, item := range key.Items() {
		text, err := tomlfile.Setting(item)
		if err != nil {
			return err
		}
		if err := flags.Set(key.Name, text); err != nil {
			return err
		}
	}
	return nil
}
