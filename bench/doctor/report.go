package doctor

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/godali/godali/native"
	"github.com/godali/godali/native/nvml"
)

const (
	reportVersion = 1
	shownFailures = 3 // of each operator, in the text
)

// A Report is what was found.
type Report struct {
	Version  int            `json:"doctor_version"`
	Program  string         `json:"program"`
	ABI      int            `json:"abi_version"`
	Features []string       `json:"cpu_features"`
	Library  string         `json:"cuda_library"`       // where it is looked for
	Cards    []nvml.Reading `json:"cards,omitempty"`    // as the driver lists them
	Unusable []string       `json:"unusable,omitempty"` // why cards could not be opened
	NoCard   string         `json:"no_card,omitempty"`  // what a card would lack, on a machine that has none
	Devices  []Device       `json:"devices"`
}

// A Device is one that was opened and checked.
type Device struct {
	native.Info
	Passed   int       `json:"passed"`
	Failures []Failure `json:"failures,omitempty"`
}

// A Failure is the first fault of a case.
type Failure struct {
	Operator string `json:"operator"`
	Message  string `json:"message"`
}

// Err sums up what is wrong, if anything is.
func (r *Report) Err() error {
	var faults []string
	for _, d := range r.Devices {
		if n := len(d.Failures); n > 0 {
			faults = append(faults, fmt.Sprintf("%s failed %d of %d cases", d.Device, n, n+d.Passed))
		}
	}
	if len(r.Unusable) > 0 {
		faults = append(faults, "a card cannot be used")
	}
	if len(faults) == 0 {
		return nil
	}
	return errors.New(strings.Join(faults, "; "))
}

// WriteText writes the report for a reader.
func (r *Report) WriteText(w io.Writer) error {
	var b strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "%-14s %s\n", label, fmt.Sprintf(format, args...))
	}
	line("program", "%s, ABI version %d", r.Program, r.ABI)
	line("CPU features", "%s", cmp.Or(strings.Join(r.Features, " "), "none"))
	line("CUDA library", "looked for at %s", cmp.Or(r.Library, "no valid path"))
	if len(r.Cards) == 0 {
		line("driver", "no NVIDIA driver reports a card")
	}
	if r.NoCard != "" {
		line("no card", "%s", r.NoCard)
	}
	for _, card := range r.Cards {
		line("card", "%s, %s: %v", card.Name, card.UUID, card)
	}
	for _, reason := range r.Unusable {
		line("UNUSABLE", "%s", reason)
	}
	for _, d := range r.Devices {
		b.WriteByte('\n')
		line(d.Device, "%s, %d MiB", d.Name, d.Memory>>20)
		line("  library", "%s; built with %s", d.Library, d.Build)
		if d.Card == nil {
			line("  threads", "%d", d.Threads)
		} else {
			line("  card", "%s; its driver runs CUDA %s", d.Card.UUID, d.Card.CUDA)
		}
		line("  bf16", "%s products; %v is the faster type", cmp.Or(d.Products, "no"), d.Fastest)
		line("  cases", "%d passed, %d failed", d.Passed, len(d.Failures))
		shown := map[string]int{}
		for _, f := range d.Failures {
			if shown[f.Operator]++; shown[f.Operator] <= shownFailures {
				line("  FAILED", "%s", f.Message)
			} else if shown[f.Operator] == shownFailures+1 {
				line("  FAILED", "more cases of %s, which --json lists", f.Operator)
			}
		}
	}
	_, err := io.WriteString(w, b.String())
	return err
}
