package corpus

import (
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
)

const (
	// The first rows decide a table's columns and quoting: this many that are not blank, or about this many bytes.
	sampleRows, sampleBytes = 100, 1 << 20
	maxColumns              = 1 << 14
)

// A layout says where a TSV file keeps its sentences.
type layout struct {
	columns [2]int
	width   int
	header  int  // line number of the header row, or 0
	quoted  bool // quotation marks round a cell are never text
}

func readTSV(t *text, langs [2]string, yield func(source, target string) bool) error {
	var sample []string
	for filled, size := 0, 0; filled < sampleRows && size < sampleBytes; {
		row, err := t.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if sample, size = append(sample, row), size+len(row)+1; !isBlank(row) {
			filled++
		}
	}
	l, err := findLayout(t, sample, langs)
	if err != nil {
		return err
	}
	var wide tally
	defer func() { t.warn(wide, "with more tabs than the first row; a tab inside a sentence would cut it") }()
	found := false
	var previous, row string
	for t.line = l.header; ; previous = row {
		if t.line < len(sample) {
			row = sample[t.line]
			t.line++
		} else if row, err = t.next(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		source, target, width := l.cut(row)
		if need := max(l.columns[0], l.columns[1]) + 1; width < need && !isBlank(row) {
			hint := "--skip-invalid treats such rows as blank"
			if BreaksCell(previous, row) || BreaksCell(row, `"`) {
				hint = BrokenCellHint
			}
			if err := t.invalid("%d tab-separated column(s) where %d are needed; %s", width, need, hint); err != nil {
				return err
			}
			source, target = "", ""
		}
		if width > l.width && strings.Count(strings.TrimRight(row, "\t"), "\t") >= l.width {
			wide.add(t.line)
		}
		found = found || source != "" && target != ""
		if !yield(source, target) {
			return nil
		}
	}
	if !found {
		return fault.Input("%s: no sentence pairs in columns %d and %d of its %d line(s)", t.name, l.columns[0]+1, l.columns[1]+1, t.line)
	}
	return nil
}

// cut returns the sentences of a row and its number of columns.
func (l *layout) cut(row string) (source, target string, width int) {
	for rest := row; ; {
		cell, tab := rest, strings.IndexByte(rest, '\t')
		if tab >= 0 {
			cell, rest = rest[:tab], rest[tab+1:]
		}
		switch width {
		case l.columns[0]:
			source = Unquote(cell, l.quoted)
		case l.columns[1]:
			target = Unquote(cell, l.quoted)
		}
		if width++; tab < 0 {
			break
		}
	}
	if width > l.width && width <= maxColumns && strings.Contains(row, `"`) { // perhaps a tab inside a quoted cell
		r := csv.NewReader(strings.NewReader(row))
		r.Comma, r.FieldsPerRecord = '\t', l.width
		if cells, err := r.Read(); err == nil {
			return cells[l.columns[0]], cells[l.columns[1]], l.width
		}
	}
	return source, target, width
}

func findLayout(t *text, sample []string, langs [2]string) (layout, error) {
	first := slices.IndexFunc(sample, func(row string) bool { return strings.Contains(strings.TrimSpace(row), "\t") })
	if hint := CSVHint(sample); hint != "" {
		return layout{}, fault.Input("%s: no sentence pairs: %s", t.name, hint)
	}
	if first < 0 {
		return layout{}, fault.Input("%s: no sentence pairs: read %d line(s) without tab-separated text; "+
			"a corpus is a TSV or TMX file, two files as SOURCE,TARGET, or the prefix of files ending in .%s and .%s",
			t.name, len(sample), langs[0], langs[1])
	}
	if len(sample) == 1 && strings.Contains(sample[0], "\r") {
		return layout{}, fault.Input(`%s: its rows end in CR, but only LF ends a line; convert with tr '\r' '\n'`, t.name)
	}
	if wide := slices.IndexFunc(sample, func(row string) bool { return strings.Count(row, "\t") >= maxColumns }); wide >= 0 {
		return layout{}, fault.Input("%s:%d: the row has more than the limit of %d columns", t.name, wide+1, maxColumns)
	}
	cells := strings.Split(sample[first], "\t")
	l := layout{columns: [2]int{0, 1}, width: len(cells), quoted: allQuoted(sample[first:]) || quotedAsByExcel(sample[first:])}
	named := [2]int{headerColumn(cells, langs, 0), headerColumn(cells, langs, 1)}
	switch {
	case min(named[0], named[1]) >= 0 && named[0] != named[1]:
		l.columns, l.header = named, first+1
		l.quoted = strings.HasPrefix(cells[named[0]], `"`) || quotedAsByExcel(sample[first:])
	case countLanguageCodes(cells) >= 2 && (max(named[0], named[1]) >= 0 || len(cells) > 2):
		return l, fault.Input("%s:%d: no %s-%s pairs: the header names %q", t.name, first+1, langs[0], langs[1], cells)
	case len(cells) > 2:
		if columns := textColumns(sample[first:], len(cells)); len(columns) >= 2 {
			l.columns = [2]int(columns)
		}
		if t.firstPass && strings.Count(strings.Trim(sample[first], "\t"), "\t") > 1 { // empty columns leave no doubt
			progress.Warnf(t.ctx, "%s: reading column %d as %s and column %d as %s; a header row with the language codes chooses others",
				t.name, l.columns[0]+1, langs[0], l.columns[1]+1, langs[1])
		}
	}
	return l, nil
}

var (
	roleNames    = [2][]string{{"source", "src"}, {"target", "tgt", "trg", "translation"}}
	headerFiller = regexp.MustCompile(`^(text|sentence|segment)[ _.-]|[ _.-](text|sentence|segment)$| \(.*\)$`)
	notText      = regexp.MustCompile(`^\s*([-+\d.,:/ eE]*%?|https?://\S+|[A-Za-z]*[-_]?\d+)\s*$`)
)

// headerColumn finds the cell that names a side by its code, its language or its role, or returns -1.
func headerColumn(cells []string, langs [2]string, side int) int {
	var names []string
	for _, in := range []string{"en", langs[0], langs[1]} {
		if namer := display.Languages(language.Make(in)); namer != nil {
			base, _ := language.Make(langs[side]).Base()
			names = append(names, strings.ToLower(namer.Name(base)))
		}
	}
	best, column := 0, -1
	for i, cell := range cells {
		label := headerLabel(cell)
		score := 0
		if match := matchLanguage(label, langs[side]); match > 0 {
			score = 2 + match
		} else if label != "" && slices.Contains(names, label) {
			score = 2
		} else if slices.Contains(roleNames[side], label) {
			score = 1
		}
		if score > best {
			best, column = score, i
		}
	}
	return column
}

func headerLabel(cell string) string {
	return headerFiller.ReplaceAllString(strings.ToLower(strings.TrimFunc(cell, func(r rune) bool {
		return unicode.IsSpace(r) || r == '"' || r == '#'
	})), "")
}

func countLanguageCodes(cells []string) (n int) {
	for _, cell := range cells {
		if isLanguageCode(headerLabel(cell)) {
			n++
		}
	}
	return n
}

// textColumns lists the columns that mostly hold text, not numbers, identifiers or addresses.
func textColumns(rows []string, width int) (columns []int) {
	votes := make([]int, width)
	for _, row := range rows {
		cells := strings.Split(row, "\t")
		for i := 0; i < min(width, len(cells)) && !isBlank(row); i++ {
			if notText.MatchString(Unquote(cells[i], true)) {
				votes[i]--
			} else {
				votes[i]++
			}
		}
	}
	for i, vote := range votes {
		if vote > 0 {
			columns = append(columns, i)
		}
	}
	return columns
}

func isBlank(s string) bool { return strings.TrimSpace(s) == "" }
