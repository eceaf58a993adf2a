package speed

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
	"github.com/godali/godali/native/nvml"
)

const reportVersion = 1

// A Report is the results of one run.
type Report struct {
	Version   int           `json:"bench_version"`
	Device    native.Info   `json:"device"`
	Card      *nvml.Reading `json:"card,omitempty"` // before the first benchmark
	OldDevice *native.Info  `json:"old_device,omitempty"`
	Results   []Result      `json:"results"`
}

// A Result is the medians of one benchmark's samples.
type Result struct {
	Name      string  `json:"name"`
	Precision string  `json:"precision"`
	Rounds    int     `json:"rounds"`  // timed in all: calls, searches or steps
	Seconds   float64 `json:"seconds"` // of one round
	Rate      float64 `json:"rate"`
	Unit      string  `json:"unit"`
	Spread    float64 `json:"spread"` // (highest - lowest rate) / median
	// ShareOfPeak is its floating-point operations a second, over those of the best large product at that
	// precision. It is 0 for work that is counted in bytes.
	ShareOfPeak float64    `json:"share_of_peak,omitempty"`
	Card        *CardState `json:"card,omitempty"`
	OldRate     float64    `json:"old_rate,omitempty"`
}

// A CardState is read as the last sample ends.
type CardState struct {
	Clock       nvml.Counter `json:"clock_mhz"`
	MemoryClock nvml.Counter `json:"memory_clock_mhz"`
	Power       nvml.Counter `json:"power_watts"`
	Energy      nvml.Counter `json:"energy_joules"` // over all the samples
}

// ReadReport reads a report that was saved as JSON.
func ReadReport(path string) (*Report, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Input("%w", err)
	}
	var r Report
	err = json.Unmarshal(text, &r)
	switch {
	case r.Version > reportVersion:
		return nil, fault.NewerFormat(path, r.Version)
	case err != nil:
		return nil, fault.Input("%s is not the output of 'godali bench --json': %w", path, err)
	case r.Version < 1:
		return nil, fault.Input("%s is not the output of 'godali bench --json'", path)
	}
	return &r, nil
}

// Compare gives each result the rate that old has for the same benchmark and precision.
func (r *Report) Compare(old *Report) {
	r.OldDevice = &old.Device
	for i, now := range r.Results {
		same := func(o Result) bool { return o.Name == now.Name && o.Precision == now.Precision && o.Unit == now.Unit }
		if at := slices.IndexFunc(old.Results, same); at >= 0 {
			r.Results[i].OldRate = old.Results[at].Rate
		}
	}
}

func describe(d native.Info) string {
	return fmt.Sprintf("%s (%s), %s, %d thread(s)", d.Device, d.Name, d.Library, d.Threads)
}

// WriteTable writes the report for a reader.
func (r *Report) WriteTable(w io.Writer) error {
	var b strings.Builder
	fmt.Fprintln(&b, describe(r.Device))
	header := "benchmark\ttype\tmedian\trate\tspread\tof peak"
	if r.Card != nil {
		fmt.Fprintln(&b, r.Card)
		header += "\tclock\tpower"
	}
	if r.OldDevice != nil {
		fmt.Fprintln(&b, "compared with", describe(*r.OldDevice))
		header += "\tnew/old"
	}
	fmt.Fprintf(&b, "\n%s\n", header)
	for _, x := range r.Results {
		share, ratio := "n/a", "n/a"
		if x.ShareOfPeak > 0 {
			share = fmt.Sprintf("%.1f%%", 100*x.ShareOfPeak)
		}
		if x.OldRate > 0 {
			ratio = fmt.Sprintf("%.2f", x.Rate/x.OldRate)
		}
		fmt.Fprintf(&b, "%s\t%s\t%s\t%s %s\t%.1f%%\t%s", x.Name, x.Precision, duration(x.Seconds), number(x.Rate), x.Unit, 100*x.Spread, share)
		if x.Card != nil {
			fmt.Fprintf(&b, "\t%s\t%s", x.Card.Clock.In(" MHz"), x.Card.Power.In(" W"))
		}
		if r.OldDevice != nil {
			b.WriteString("\t" + ratio)
		}
		b.WriteByte('\n')
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	if _, err := io.WriteString(table, b.String()); err != nil {
		return err
	}
	return table.Flush()
}

// number has at least three significant digits, and no exponent in the range of a benchmark.
func number(x float64) string {
	if x >= 100 {
		return fmt.Sprintf("%.0f", x)
	}
	return fmt.Sprintf("%.3g", x)
}

func duration(seconds float64) string {
	switch {
	case seconds < 1e-3:
		return number(seconds*1e6) + " µs"
	case seconds < 1:
		return number(seconds*1e3) + " ms"
	}
	return number(seconds) + " s"
}
