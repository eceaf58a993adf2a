// Package fault marks the errors that the user's flags or files caused, so that
// the program can tell them from failures of its own.
package fault

import (
	"errors"
	"fmt"
)

// ErrInput matches, under errors.Is, every error made by Input.
var ErrInput = errors.New("bad input")

type inputError struct{ error }

func (e inputError) Unwrap() []error { return []error{e.error, ErrInput} }

// Input formats an error as fmt.Errorf does and marks it as bad input.
func Input(format string, args ...any) error {
	return inputError{fmt.Errorf(format, args...)}
}

// NewerFormat refuses a stored file that a later godali wrote.
func NewerFormat(path string, version int) error {
	return Input("%s: format version %d needs a newer godali", path, version)
}
