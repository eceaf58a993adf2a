package lexind

import (
	"bufio"
	"context"
	"io"
	"iter"
	"math"
	"slices"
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
	pairs = slices.Grow(pairs, len(l))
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
// A header row is left out, and a spreadsheet's quoting and decimal commas are undone.
// Spelling and order are kept. Lines that give no pair are skipped with a warning, and no pair at all is an error.
func ReadLexicon(ctx context.Context, name string, lines iter.Seq2[string, error]) (Lexicon, error) {
	const hint = "a line needs a source and a target, with a tab between them if either is a phrase"
	const sampleLines, sampleLineBytes = 100, 4096
	var lexicon Lexicon
	var number, skipped, firstSkipped int
	var previous string
	var sample []string // of the first lines, without their scores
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
		tabbed := strings.Contains(line, "\t")
		if tabbed != strings.Contains(previous, "\t") && corpus.BreaksCell(previous, line) {
			return nil, fault.Input("%s:%d: %s", name, number-1, corpus.BrokenCellHint)
		}
		e, scored, ok := parseEntry(line)
		switch {
		case ok && previous == "" && tabbed && !scored && corpus.IsHeader(e.Source, e.Target):
			progress.Warnf(ctx, "%s:%d: %q and %q are taken for a header, and not for a pair", name, number, e.Source, e.Target)
		case ok:
			if len(lexicon) == cap(lexicon) { // append alone would copy each entry about five times
				lexicon = slices.Grow(lexicon, len(lexicon))
			}
			lexicon = append(lexicon, e)
		default:
			if skipped++; skipped == 1 {
				firstSkipped = number
			}
		}
		if previous = line; scored && !tabbed {
			line = e.Source + " " + e.Target
		}
		if len(sample) < sampleLines {
			sample = append(sample, line[:min(len(line), sampleLineBytes)])
		}
	}
	switch csv := corpus.CSVHint(sample); {
	case csv != "":
		return nil, fault.Input("%s: %s", name, csv)
	case len(lexicon) == 0 && skipped == 0:
		return nil, fault.Input("%s is empty: %s", name, hint)
	case len(lexicon) == 0:
		return nil, fault.Input("%s:%d: no line gives a pair: %s", name, firstSkipped, hint)
	case skipped > 0:
		progress.Warnf(ctx, "%s:%d: %d line(s), from this one on, are skipped: %s", name, firstSkipped, skipped, hint)
	}
	return lexicon, nil
}

func parseEntry(line string) (e Entry, scored, ok bool) {
	tabbed := strings.Contains(line, "\t")
	var fields []string
	if tabbed {
		source, rest, _ := strings.Cut(line, "\t")
		target, rest, _ := strings.Cut(rest, "\t")
		score, _, _ := strings.Cut(rest, "\t")
		fields = []string{source, target, score}
		quoted := strings.HasPrefix(source, `"`) && strings.HasPrefix(target, `"`)
		for i, field := range fields {
			if strings.HasPrefix(field, `"`) {
				fields[i] = corpus.Unquote(field, quoted || strings.ContainsAny(field, ",;")) // for which Excel quotes a cell
			}
		}
	} else {
		fields = strings.FieldsFunc(line, func(r rune) bool { return r == ' ' })
	}
	if len(fields) < 2 {
		return e, false, false
	}
	e = Entry{strings.Trim(fields[0], " "), strings.Trim(fields[1], " "), 1}
	columns := 2 // that are understood
	if len(fields) > 2 && fields[2] != "" {
		score, err := strconv.ParseFloat(strings.Replace(strings.Trim(fields[2], " "), ",", ".", 1), 32)
		if err == nil && !math.IsNaN(score) && !math.IsInf(score, 0) {
			e.Score, columns = float32(score), 3
		}
	}
	return e, columns == 3, e.Source != "" && e.Target != "" && (tabbed || len(fields) == columns)
}
