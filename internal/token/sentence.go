package token

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Sentences yields the sentences of a paragraph, each with the white space that
// follows it, so that they concatenate to the line. An empty line has none.
//
// A sentence ends after a terminal mark, any closing quotes or brackets, and
// white space, unless a lower-case letter follows. A point does not end one
// before a digit or after what looks like an initial, a title or an ordinal.
// The full-width marks need no white space.
func Sentences(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		var (
			from     int    // where the current sentence starts
			previous string // the token before this one
			terminal rune   // the mark that may end the sentence, or 0
		)
		for start, end := next(line, 0); start < end; {
			text := line[start:end]
			r, _ := utf8.DecodeRuneInString(text)
			switch {
			case classOf(r) != symbol:
				terminal = 0
			case isTerminal(r):
				if r != '.' || !isAbbreviation(previous) {
					terminal = r
				}
			case !isClosing(r):
				terminal = 0
			}
			previous = text
			gap := end
			start, end = next(line, end)
			if terminal != 0 && start < end && startsSentence(line[start:end], terminal, start > gap) {
				if !yield(line[from:start]) {
					return
				}
				from, terminal = start, 0
			}
		}
		if from < len(line) {
			yield(line[from:])
		}
	}
}

// paragraphBytes is the length above which a line of monolingual text is split into sentences.
// Shorter lines train well as they are, and are spared the splitter's mistakes.
const paragraphBytes = 200

// Segments yields a line, or the sentences of a paragraph, without surrounding blanks.
func Segments(line string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if len(line) <= paragraphBytes {
			if whole := strings.TrimSpace(line); whole != "" {
				yield(whole)
			}
			return
		}
		for part := range Sentences(line) {
			if part = strings.TrimSpace(part); part != "" && !yield(part) {
				return
			}
		}
	}
}

func isTerminal(r rune) bool { return unicode.Is(unicode.Sentence_Terminal, r) }

// isClosing takes in opening quotes too, since languages disagree on which is which.
func isClosing(r rune) bool {
	return unicode.In(r, unicode.Pe, unicode.Quotation_Mark)
}

// isAbbreviation guesses whether a point after this token belongs to it.
func isAbbreviation(token string) bool {
	first, _ := utf8.DecodeRuneInString(token)
	n := utf8.RuneCountInString(token)
	switch classOf(first) {
	case letter:
		return n == 1 || n <= 3 && unicode.IsUpper(first)
	case digit:
		return n <= 2
	default:
		return false
	}
}

// startsSentence reports whether a token that follows a terminal mark opens a new sentence.
func startsSentence(token string, terminal rune, spaced bool) bool {
	r, _ := utf8.DecodeRuneInString(token)
	switch {
	case isTerminal(r), unicode.Is(unicode.Pe, r):
		return false
	case strings.ContainsRune("。｡！？", terminal):
		return spaced || r != '"' && !unicode.Is(unicode.Pf, r)
	case terminal == '.' && unicode.IsDigit(r):
		return false
	}
	return spaced && !unicode.IsLower(r)
}
