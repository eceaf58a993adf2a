package gonmt

import (
	"encoding/json"
	"fmt"
	"io"
	"time"
)

const logVersion = 1

// An eventLog writes a JSON object a line. After a failure it writes no more, and keeps the error.
type eventLog struct {
	to    io.Writer // may be nil
	start time.Time
	err   error
}

// write logs the fields of a struct after the event's name and the seconds since the start.
func (l *eventLog) write(event string, fields any) {
	if l.to == nil || l.err != nil {
		return
	}
	text, err := json.Marshal(fields)
	if err == nil {
		_, err = fmt.Fprintf(l.to, "{\"event\":%q,\"elapsed\":%.6f,%s\n", event, time.Since(l.start).Seconds(), text[1:])
	}
	if err != nil {
		l.err = fmt.Errorf("writing the log: %w", err)
	}
}

// A startEvent opens a run, or its resumption.
type startEvent struct {
	Version int `json:"version"`
	Summary
}

// A stepEvent covers the steps since the one before. Its rate and norm are those of the last.
type stepEvent struct {
	Step         int     `json:"step"`
	Tokens       int64   `json:"tokens"`
	Loss         float64 `json:"loss"`
	SmoothedLoss float64 `json:"smoothed_loss"`
	Rate         float64 `json:"rate"`
	GradientNorm float64 `json:"gradient_norm"`
	SkippedSteps int     `json:"skipped_steps"`
}
