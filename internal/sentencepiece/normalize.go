package sentencepiece

import (
	"encoding/binary"
	"errors"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"
)

// A normalizer rewrites text by a model's compiled rules, usually those of NFKC, and marks its spaces.
type normalizer struct {
	rules        []byte // a Darts-clone double array, whose values are offsets into replacements
	replacements string // each ends in NUL
	verbatim     trie   // user-defined symbols, which no rule touches
	space        string

	dummyPrefix, collapseSpaces, spaceIsSuffix, parsed bool
}

func (n *normalizer) parse(message []byte) error {
	n.parsed = true
	return eachField(message, func(field protowire.Number, number uint64, blob []byte) error {
		switch {
		case field == 2 && len(blob) > 0:
			if len(blob) < 4 || uint64(binary.LittleEndian.Uint32(blob)) >= uint64(len(blob)-4) {
				return errors.New("its normalisation rules are cut short")
			}
			end := 4 + int(binary.LittleEndian.Uint32(blob))
			n.rules, n.replacements = blob[4:end], string(blob[end:])
		case field == 3:
			n.dummyPrefix = number != 0
		case field == 4:
			n.collapseSpaces = number != 0
		case field == 5 && number == 0:
			n.space = " "
		}
		return nil
	})
}

func (n *normalizer) apply(text string) string {
	for n.collapseSpaces && text != "" {
		first, length := n.next(text)
		if first != " " {
			break
		}
		text = text[length:]
	}
	if text == "" {
		return ""
	}
	var b strings.Builder
	b.Grow(2 * len(text))
	if n.dummyPrefix && !n.spaceIsSuffix {
		b.WriteString(n.space)
	}
	for afterSpace := true; text != ""; {
		part, length := n.next(text)
		if text = text[length:]; afterSpace && n.collapseSpaces {
			part = strings.TrimLeft(part, " ")
		}
		for _, c := range []byte(part) {
			if afterSpace = c == ' '; afterSpace {
				b.WriteString(n.space)
			} else {
				b.WriteByte(c)
			}
		}
	}
	if text = b.String(); n.collapseSpaces {
		text = strings.TrimRight(text, n.space)
	}
	if n.dummyPrefix && n.spaceIsSuffix {
		text += n.space
	}
	return text
}

// next returns what the start of text becomes, and the length of that start.
func (n *normalizer) next(text string) (string, int) {
	if length, _ := n.verbatim.longest(text); length > 0 {
		return text[:length], length
	}
	if offset, length := n.longestRule(text); length > 0 && offset < len(n.replacements) {
		replacement, _, _ := strings.Cut(n.replacements[offset:], "\x00")
		return replacement, length
	}
	r, length := utf8.DecodeRuneInString(text)
	if r == utf8.RuneError {
		return string(r), length
	}
	return text[:length], length
}

// longestRule walks the double array. A unit holds its label in bits 0-7, whether a rule ends there in bit 8, and
// from bit 10 the offset to its children, to be shifted by 8 if bit 9 is set. Child 0 is a value, marked by bit 31.
func (n *normalizer) longestRule(text string) (offset, length int) {
	const isValue = 1 << 31
	unit := func(i uint32) uint32 {
		if int(i) >= len(n.rules)/4 {
			return isValue
		}
		return binary.LittleEndian.Uint32(n.rules[4*i:])
	}
	children := func(u uint32) uint32 { return u >> 10 << (u >> 9 & 1 * 8) }
	at := children(unit(0))
	for i := range len(text) {
		at ^= uint32(text[i])
		u := unit(at)
		if u&(isValue|0xff) != uint32(text[i]) {
			break
		}
		if at ^= children(u); u>>8&1 == 1 {
			offset, length = int(unit(at)&^isValue), i+1
		}
	}
	return offset, length
}
