package lexind

import (
	"bufio"
	"context"
	"io"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

// An Entry is a source word or phrase and one translation of it. A higher score is better.
type Entry struct {
	Source, Target string
	Score          float32
}

// A Lexicon is a list of translations. A source word's first entry is its best.
type Lexicon []Entry

// Pairs lists the source and target of each entry, the form that a glossary takes.
func (l Lexicon) Pairs() (pairs [][2]string) {
	for _, e := range l {
		pairs = append(pairs, [2]string{e.Source, e.Target})
	}
	return pairs
}

var separators = strings.NewReplacer("\t", " ", "\n", " ")

// WriteTSV writes a line an entry, source<TAB>target<TAB>score, with no header.
// A tab or line break within a word becomes a space.
func (l Lexicon) WriteTSV(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, e := range l {
		line := append(append(out.AvailableBuffer(), separators.Replace(e.Source)...), '\t')
		line = append(append(line, separators.Replace(e.Target)...), '\t')
		line = strconv.AppendFloat(line, float64(e.Score), 'f', -1, 32)
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
	}
	return out.Flush()
}

// ReadLexicon reads the lines of a lexicon or dictionary, which its messages call name.
//
// A line is a source, a target and perhaps a score, which is otherwise 1. Where a line has tabs, they
// separate the columns, either side may be a phrase, and other columns are ignored; elsewhere spaces do.
// Spelling and order are kept. Lines that give no pair are skipped with a warning, and no pair at all is an error.
func ReadLexicon(ctx context.Context, name string, lines iter.Seq2[string, error]) (Lexicon, error) {
	const hint = "a line needs a source and a target, with a tab between them if either is a phrase"
	var lexicon Lexicon
	var number, skipped, firstSkipped int
	for line, err := range lines {
		if err != nil {
			return nil, err
		}
		number++
		if strings.TrimSpace(line) == "" {
			continue
		}
		if number == 1 && strings.Count(line, "\r") > 1 {
			return nil, fault.Input("%s:1: its lines end in CR alone; save it with LF or CRLF line ends", name)
		}
		if e, ok := parseEntry(line); ok {
			lexicon = append(lexicon, e)
		} else if skipped++; skipped == 1 {
			firstSkipped = number
		}
	}
	switch {
	case len(lexicon) == 0 && skipped == 0:
		return nil, fault.Input("%s is empty: %s", name, hint)
	case len(lexicon) == 0:
		return nil, fault.Input("%s:%d: no line gives a pair: %s", name, firstSkipped, hint)
	case skipped > 0:
		progress.Warnf(ctx, "%s:%d: %d line(s), from this one on, are skipped: %s", name, firstSkipped, skipped, hint)
	}
	return lexicon, nil
}

func parseEntry(line string) (e Entry, ok bool) {
	tabbed := strings.Contains(line, "\t")
	var fields []string
	if tabbed {
		fields = strings.Split(line, "\t")
		quoted := strings.HasPrefix(fields[0], `"`) && strings.HasPrefix(fields[1], `"`)
		fields[0], fields[1] = corpus.Unquote(fields[0], quoted), corpus.Unquote(fields[1], quoted)
	} else {
		fields = strings.FieldsFunc(line, func(r rune) bool { return r == ' ' })
	}
	if len(fields) < 2 {
		return e, false
	}
	e = Entry{strings.Trim(fields[0], " "), strings.Trim(fields[1], " "), 1}
	columns := 2 // that are understood
	if len(fields) > 2 {
		score, err := strconv.ParseFloat(strings.Trim(fields[2], " "), 32)
		if err == nil && !math.IsNaN(score) && !math.IsInf(score, 0) {
			e.Score, columns = float32(score), 3
		}
	}
	return e, e.Source != "" && e.Target != "" && (tabbed || len(fields) == columns)
}
