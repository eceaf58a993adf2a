// Package tomlfile reads a TOML file into keys that know their lines, so that a message can point at one.
package tomlfile

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

const maxBytes = 1 << 20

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
		if err != nil {
			return nil, err
		}
		if text = append(append(text, line...), '\n'); len(text) > maxBytes {
			return nil, fault.Input("%s is over 1 MB, too long for a file of settings", path)
		}
	}
	var values map[string]any
	if err := toml.Unmarshal(text, &values); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			path += ":" + strconv.Itoa(line)
		}
		return nil, fault.Input("%s: %w", path, err)
	}
	return locate(values, "", Key{file: path}, findLines(text)).(Table), nil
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
