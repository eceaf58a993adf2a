// Package tomlfile reads a TOML file into keys that know their lines, so that a message can point at one.
package tomlfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

const (
	maxBytes = 1 << 20
	maxPath  = 1000 // bytes of a key and the tables and lists round it

	backslashHint = "write a path with / in place of \\, which in double quotes also starts an escape such as \\t"
)

// slips are what editors and habit make of a line, each with its remedy.
var slips = []struct {
	*regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`[“”„‘’‚«»]`), `curly quotes do not enclose a string; use " or '`},
	{regexp.MustCompile(`\\`), backslashHint},
	{regexp.MustCompile(`=\s*\d+,\d`), "write a number with a decimal point, and no commas"},
	{regexp.MustCompile(`\x{a0}`), "the line has a no-break space"},
}

// A Table holds its keys in the order of the file.
type Table []Key

// A Key is a name and its value: a string, int64, float64, bool, date, [Table], or []any of these.
type Key struct {
	Name  string
	Value any
	file  string
	line  int
}

// Read parses a file of up to 1 MB.
func Read(ctx context.Context, path string) (Table, error) {
	var text []byte
	for line, err := range corpus.ReadLines(ctx, corpus.Options{}, path) {
		if errors.Is(err, corpus.ErrEncoding) {
			return nil, fault.Input("%s:%d: not valid UTF-8; save the file as UTF-8, not ANSI", path, bytes.Count(text, []byte("\n"))+1)
		} else if err != nil {
			return nil, err
		}
		if text = append(append(text, line...), '\n'); len(text) > maxBytes {
			return nil, fault.Input("%s is over 1 MB, too long for a file of settings", path)
		}
	}
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		return nil, explain(path, text, err)
	}
	if !fits(values, maxPath) {
		return nil, fault.Input("%s: a key, with the tables and lists round it, is longer than the limit of %d bytes", path, maxPath)
	}
	return locate(values, "", Key{file: path}, findLines(text)).(Table), nil
}

func explain(path string, text []byte, err error) error {
	syntax, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return fault.Input("%s: %w", path, err)
	}
	number, _ := syntax.Position()
	lines := bytes.SplitN(text, []byte("\n"), number+1)
	for _, slip := range slips {
		if slip.Match(lines[min(number, len(lines))-1]) {
			return fault.Input("%s:%d: %s (%w)", path, number, slip.hint, err)
		}
	}
	return fault.Input("%s:%d: %w", path, number, err)
}

// fits reports whether no path into a value takes more than room. Each key's path is spelt out to find its line.
func fits(value any, room int) bool {
	switch value := value.(type) {
	case []any:
		return room >= 0 && !slices.ContainsFunc(value, func(item any) bool { return !fits(item, room-2) })
	case map[string]any:
		for name, item := range value {
			if room < 0 || !fits(item, room-len(name)-1) {
				return false
			}
		}
	}
	return room >= 0
}

// Errorf reports the key as bad input.
func (k Key) Errorf(format string, args ...any) error {
	return fault.Input("%s:%d: key %q: %w", k.file, k.line, k.Name, fmt.Errorf(format, args...))
}

// Items returns the values of a list, or the one value of any other key.
func (k Key) Items() []any {
	if items, ok := k.Value.([]any); ok {
		return items
	}
	return []any{k.Value}
}

// Text writes a value as a command line would have it.
func Text(value any) (string, error) {
	switch value := value.(type) {
	case string, int64, bool:
		return fmt.Sprint(value), nil
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), nil // so that 14e6 can be a count
	}
	return "", errors.New("give a string, a number, true or false")
}

// Setting is [Text] for what may be a path. It refuses one with backslashes, also where they made escapes.
func Setting(value any) (string, error) {
	text, err := Text(value)
	if strings.ContainsAny(text, "\\\b\t\n\f\r\x1b") {
		return "", errors.New(backslashHint)
	}
	return text, err
}

func inner(path string, name any) string { return fmt.Sprintf("%s\x00%v", path, name) }

// locate turns the maps in the value at path into tables. A key of an inline table gets its parent's line.
func locate(value any, path string, parent Key, lines map[string]int) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = locate(item, inner(path, i), parent, lines)
		}
	case map[string]any:
		table := Table{}
		for name, item := range value {
			k := Key{Name: name, file: parent.file, line: cmp.Or(lines[inner(path, name)], parent.line)}
			k.Value = locate(item, inner(path, name), k, lines)
			table = append(table, k)
		}
		slices.SortFunc(table, func(a, b Key) int { return cmp.Or(a.line-b.line, cmp.Compare(a.Name, b.Name)) })
		return table
	}
	return value
}

// findLines gives the line on which each key's path first appears in a valid document.
func findLines(text []byte) map[string]int {
	lines, arrays := map[string]int{}, map[string]int{}
	table, line, counted := "", 1, uint32(0)
	var p unstable.Parser
	for p.Reset(text); p.NextExpression(); {
		e, path := p.Expression(), ""
		if e.Kind == unstable.KeyValue {
			path = table
		}
		for parts := e.Key(); parts.Next(); {
			part := parts.Node()
			line += bytes.Count(text[counted:part.Raw.Offset], []byte("\n"))
			counted = part.Raw.Offset
			path = inner(path, string(part.Data))
			lines[path] = cmp.Or(lines[path], line)
		}
		switch e.Kind {
		case unstable.Table:
			table = path
		case unstable.ArrayTable:
			table = inner(path, arrays[path])
			arrays[path]++
		}
	}
	return lines
}
