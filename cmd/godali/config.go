package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/godali/godali/internal/corpus"
)

// applyConfig sets, from a TOML file, the flags of cmd that the command line left unset.
func applyConfig(cmd *cobra.Command, path string) error {
	var text strings.Builder
	for line, err := range corpus.ReadLines(cmd.Context(), corpus.Options{}, path) {
		if err != nil {
			return err
		}
		text.WriteString(line + "\n")
	}
	var values map[string]any
	if err := toml.Unmarshal([]byte(text.String()), &values); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			path += ":" + strconv.Itoa(line)
		}
		return fmt.Errorf("%s: %w", path, err)
	}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if err := setFlag(cmd.Flags(), key, values[key]); err != nil {
			return fmt.Errorf("%s: key %q: %w", path, key, err)
		}
	}
	return nil
}

func setFlag(flags *pflag.FlagSet, name string, value any) error {
	flag := flags.Lookup(name)
	if flag == nil || name == "config" || name == "help" {
		return errors.New("this command has no such flag")
	}
	if flag.Changed {
		return nil
	}
	items, isList := value.([]any)
	if !isList {
		items = []any{value}
	} else if _, repeatable := flag.Value.(pflag.SliceValue); !repeatable {
		return errors.New("give one value, not a list")
	}
	for _, item := range items {
		var text string
		switch item := item.(type) {
		case string, int64, bool:
			text = fmt.Sprint(item)
		case float64:
			text = strconv.FormatFloat(item, 'f', -1, 64) // so that 14e6 can be a count
		default:
			return errors.New("give a string, a number, true or false")
		}
		if err := flags.Set(name, text); err != nil {
			return err
		}
	}
	return nil
}
