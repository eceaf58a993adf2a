package corpus

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/language/display"
)

// What spreadsheets do to a table, be it a corpus or a dictionary.

const (
	saveAsText = `save it from the spreadsheet as "Unicode Text", which has tabs`
	// BrokenCellHint explains rows that [BreaksCell] is true of.
	BrokenCellHint = "a cell in quotes holds a line break; remove it in the spreadsheet"
)

// Unquote undoes a spreadsheet's quoting. Plain quotation marks round a sentence are text,
// so unless always is set a cell counts as quoted only if it has doubled quotes inside.
func Unquote(cell string, always bool) string {
	if len(cell) < 2 || cell[0] != '"' || cell[len(cell)-1] != '"' {
		return cell
	}
	inner := cell[1 : len(cell)-1]
	doubled := strings.Count(inner, `""`)
	if strings.Count(inner, `"`) != 2*doubled || doubled == 0 && !always {
		return cell
	}
	return strings.ReplaceAll(inner, `""`, `"`)
}

// allQuoted reports whether there are several rows, and each starts and ends with a quotation mark.
func allQuoted(rows []string) bool {
	filled := 0
	for _, row := range rows {
		if row = strings.TrimRight(row, "\t"); isBlank(row) {
			continue
		}
		if filled++; row[0] != '"' || row[len(row)-1] != '"' {
			return false
		}
	}
	return filled > 1
}

// quotedAsByExcel reports whether some cells are in quotes, and they are just those that
// hold a quotation mark or the list separator, which is a comma or a semicolon by the locale.
func quotedAsByExcel(rows []string) bool {
	cells := strings.Split(strings.Join(rows, "\t"), "\t")
	return slices.ContainsFunc([]string{`",`, `";`}, func(special string) bool {
		found := false
		for _, cell := range cells {
			text := Unquote(cell, true)
			if strings.ContainsAny(text, special) != (text != cell) {
				return false
			}
			found = found || text != cell
		}
		return found
	})
}

// BreaksCell reports whether a row ends in a quoted cell that goes on in the next, as far as quotation marks can tell.
func BreaksCell(row, next string) bool {
	last := row[strings.LastIndexByte(row, '\t')+1:]
	first, _, _ := strings.Cut(next, "\t")
	return strings.HasPrefix(last, `"`) && strings.Count(last, `"`)%2 == 1 && strings.HasSuffix(first, `"`) && strings.Count(first, `"`)%2 == 1
}

// CSVHint explains rows that have no tabs but nearly all have a semicolon, or a comma. For others it is empty.
func CSVHint(rows []string) string {
	var filled, commas, semicolons int
	for _, row := range rows {
		if strings.Contains(row, "\t") {
			return ""
		}
		if !isBlank(row) {
			filled, commas, semicolons = filled+1, commas+min(strings.Count(row, ","), 1), semicolons+min(strings.Count(row, ";"), 1)
		}
	}
	if filled == 0 || 10*max(commas, semicolons) < 9*filled {
		return ""
	}
	return "it looks like CSV, which is not read; " + saveAsText
}

var shortCode = regexp.MustCompile(`^[a-z]{2}([-_][a-z]{2})?$`)

func isLanguageCode(label string) bool {
	if !shortCode.MatchString(label) || label == "id" {
		return false
	}
	_, err := language.Parse(label)
	return err == nil
}

// IsHeader reports whether two cells say source and target, or name two languages: by their codes,
// or each in English or in either of the two.
func IsHeader(source, target string) bool {
	labels := [2]string{headerLabel(source), headerLabel(target)}
	switch {
	case slices.Contains(roleNames[0], labels[0]) && slices.Contains(roleNames[1], labels[1]):
		return true
	case isLanguageCode(labels[0]) && isLanguageCode(labels[1]):
		return labels[0] != labels[1]
	}
	for side, label := range labels {
		own, found := languageNamed(label, display.English.Languages(), display.Self)
		if !found {
			continue
		}
		if other, found := languageNamed(labels[1-side], display.English.Languages(), display.Self, display.Languages(language.Make(own.String()))); found {
			return other != own
		}
	}
	return false
}

func languageNamed(name string, namers ...display.Namer) (language.Base, bool) {
	for _, base := range display.Supported.BaseLanguages() {
		for _, namer := range namers {
			if name != "" && namer != nil && strings.EqualFold(namer.Name(base), name) {
				return base, true
			}
		}
	}
	return language.Base{}, false
}
