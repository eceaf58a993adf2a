package lexind

import (
	"bytes"
	"context"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/floats"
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

// WriteTSV writes a line an entry, source<TAB>target<TAB>score, with no header.
// A tab or line break within a word becomes a space.
func (l Lexicon) WriteTSV(w io.Writer) error {
	const rows = 2048 // that are written at a time
	var text []byte
	for some := range slices.Chunk(l, rows) {
		text = some.appendRows(text[:0])
		if bytes.Count(text, []byte("\t")) != 2*len(some) || bytes.Count(text, []byte("\n")) != len(some) {
			some = slices.Clone(some)
			for i, e := range some {
				some[i].Source, some[i].Target = separators.Replace(e.Source), separators.Replace(e.Target)
			}
			text = some.appendRows(text[:0])
		}
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	return nil
}

var separators = strings.NewReplacer("\t", " ", "\n", " ")

func (l Lexicon) appendRows(text []byte) []byte {
	for _, e := range l {
		text = append(append(text, e.Source...), '\t')
		text = append(append(text, e.Target...), '\t')
		text = append(floats.Append(text, e.Score, 'f'), '\n')
	}
	return text
}

// ReadLexicon reads the lines of a lexicon or dictionary, which its messages call name.
//
// A line is a source, a target and perhaps a score, which is otherwise 1. Where a line has tabs, they
// separate the columns, either side may be a phrase, and other columns are ignored; elsewhere spaces do.
// A header row is left out, and a spreadsheet's quoting and decimal commas are undone.
// Spelling and order are kept. Lines that give no pair are skipped with a warning, and no pair at all is an error.
func ReadLexicon(ctx context.Context, name string, lines iter.Seq2[string, error]) (Lexicon, error) {
	const partEntries = 4096
	var lexicon Lexicon
	var earlier []Lexicon // as the collector would read each copy of one that grew
	for e, err := range Entries(ctx, name, lines) {
		if err != nil {
			return nil, err
		}
		if len(lexicon) == partEntries {
			earlier, lexicon = append(earlier, lexicon), make(Lexicon, 0, partEntries)
		}
		lexicon = append(lexicon, e)
	}
	return slices.Concat(append(earlier, lexicon)...), nil
}

// Entries is [ReadLexicon] as a stream. An error is its last element, and may be about the whole file.
func Entries(ctx context.Context, name string, lines iter.Seq2[string, error]) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		if err := readEntries(ctx, name, lines, yield); err != nil {
			yield(Entry{}, err)
		}
	}
}

func readEntries(ctx context.Context, name string, lines iter.Seq2[string, error], yield func(Entry, error) bool) error {
	const hint = "a line needs a source and a target, with a tab between them if either is a phrase"
	const sampleLines, sampleLineBytes = 100, 4096
	var number, entries, skipped, firstSkipped int
	var previous string
	var previousTabbed bool
	var sample []string // of the first lines, without their scores
	for line, err := range lines {
		if err != nil {
			return err
		}
		number++
		if line == "" || line[0]-'!' > '~'-'!' && strings.TrimSpace(line) == "" {
			continue
		}
		if number == 1 && strings.Count(line, "\r") > 1 {
			return fault.Input("%s:1: its lines end in CR alone; save it with LF or CRLF line ends", name)
		}
		tab := strings.IndexByte(line, '\t')
		tabbed := tab >= 0
		if tabbed != previousTabbed && corpus.BreaksCell(previous, line) {
			return fault.Input("%s:%d: %s", name, number-1, corpus.BrokenCellHint)
		}
		e, scored, ok := parseEntry(line, tab)
		switch {
		case ok && previous == "" && tabbed && !scored && corpus.IsHeader(e.Source, e.Target):
			progress.Warnf(ctx, "%s:%d: %q and %q are taken for a header, and not for a pair", name, number, e.Source, e.Target)
		case ok:
			if entries++; !yield(e, nil) {
				return nil
			}
		default:
			if skipped++; skipped == 1 {
				firstSkipped = number
			}
		}
		if previous, previousTabbed = line, tabbed; scored && !tabbed {
			line = e.Source + " " + e.Target
		}
		if len(sample) < sampleLines {
			sample = append(sample, line[:min(len(line), sampleLineBytes)])
		}
	}
	switch csv := corpus.CSVHint(sample); {
	case csv != "":
		return fault.Input("%s: %s", name, csv)
	case entries == 0 && skipped == 0:
		return fault.Input("%s is empty: %s", name, hint)
	case entries == 0:
		return fault.Input("%s:%d: no line gives a pair: %s", name, firstSkipped, hint)
	case skipped > 0:
		progress.Warnf(ctx, "%s:%d: %d line(s), from this one on, are skipped: %s", name, firstSkipped, skipped, hint)
	}
	return nil
}

// parseEntry takes a line and the place of its first tab, or -1.
func parseEntry(line string, tab int) (e Entry, scored, ok bool) {
	var source, target, score string
	var fields []string // of a line without tabs
	if tab >= 0 {
		source, target = line[:tab], line[tab+1:]
		if tab = strings.IndexByte(target, '\t'); tab >= 0 {
			target, score = target[:tab], target[tab+1:]
		}
		if tab = strings.IndexByte(score, '\t'); tab >= 0 {
			score = score[:tab]
		}
		quoted := isQuoted(source) && isQuoted(target)
		source, target, score = unquote(source, quoted), unquote(target, quoted), unquote(score, quoted)
	} else if fields = strings.FieldsFunc(line, func(r rune) bool { return r == ' ' }); len(fields) > 1 {
		if source, target = fields[0], fields[1]; len(fields) > 2 {
			score = fields[2]
		}
	}
	source, target = trimSpaces(source), trimSpaces(target)
	value, columns := float32(1), 2 // that are understood
	if score != "" {
		x, ok := floats.Parse(score)
		if !ok {
			x, ok = floats.Parse(strings.Replace(trimSpaces(score), ",", ".", 1))
		}
		if ok {
			value, columns = x, 3
		}
	}
	return Entry{source, target, value}, columns == 3, source != "" && target != "" && (fields == nil || len(fields) == columns)
}

func isQuoted(cell string) bool { return cell != "" && cell[0] == '"' }

func unquote(cell string, always bool) string {
	if !isQuoted(cell) {
		return cell
	}
	return corpus.Unquote(cell, always || strings.ContainsAny(cell, ",;")) // for which Excel quotes a cell
}

func trimSpaces(s string) string {
	if s != "" && s[0] != ' ' && s[len(s)-1] != ' ' {
		return s
	}
	return strings.Trim(s, " ")
}
