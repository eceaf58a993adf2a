package bpe

import (
	"strings"
	"unicode/utf8"

	"github.com/godali/godali/internal/fault"
)

// The conventions of subword-nmt.
const (
	versionPrefix = "#version:"
	endOfWord     = "</w>"
	continued     = "@@" // ends every piece but a word's last
	margin        = " \r\n"
)

// codes segments as subword-nmt's apply-bpe does.
type codes struct {
	merger
	symbols map[string]int32 // from 1, so that a character which no merge names is 0
	merges  merges
	loneEnd bool // version 0.1: endOfWord is a symbol, not part of the last character
	cache   cache
	starts  []int32 // the byte offset of each link of the chain
	cuts    []int32
}

func parseCodes(path, text string) (Segmenter, error) {
	c := &codes{symbols: map[string]int32{}, loneEnd: true}
	number := int32(0)
	for line := range strings.Lines(strings.TrimRight(text, margin)) {
		number++
		if version, ok := strings.CutPrefix(line, versionPrefix); ok && number == 1 {
			if version = strings.TrimSpace(version); version != "0.1" && version != "0.2" {
				return nil, fault.Input("%s:1: subword-nmt codes of version %.40q; only 0.1 and 0.2, over characters, can be read", path, version)
			}
			c.loneEnd = version == "0.1"
			continue
		}
		line = strings.Trim(line, margin)
		left, right, ok := strings.Cut(line, " ")
		if !ok || strings.Contains(right, " ") || !utf8.ValidString(line) {
			return nil, fault.Input("%s:%d: neither a godali subword vocabulary nor subword-nmt codes: %.40q is not two UTF-8 symbols with a space between them", path, number, line)
		}
		if r := c.merges.At(uint64(makePair(c.symbol(left), c.symbol(right)))); r.rank == 0 { // the first of repeated lines counts
			*r = rule{rank: number, id: c.symbol(left + right)}
		}
	}
	if len(c.symbols) == 0 {
		return nil, fault.Input("%s holds no merges", path)
	}
	return c, nil
}

// symbol returns the id of a symbol, which it adds if it is new.
func (c *codes) symbol(text string) int32 {
	if c.symbols[text] == 0 {
		c.symbols[text] = int32(len(c.symbols) + 1)
	}
	return c.symbols[text]
}

func (c *codes) Another() Segmenter {
	return &codes{symbols: c.symbols, merges: c.merges, loneEnd: c.loneEnd}
}

// Split keeps the margins of a line, and leaves one space between its words.
func (c *codes) Split(dst []byte, line string) ([]byte, error) {
	rest := strings.TrimLeft(line, margin)
	body := strings.TrimRight(rest, margin)
	dst = append(dst, line[:len(line)-len(rest)]...)
	gap := ""
	for word := range strings.SplitSeq(body, " ") {
		if word == "" {
			continue
		}
		dst, gap = append(dst, gap...), " "
		c.cuts = c.cache.appendWord(c.cuts[:0], word, c.segment)
		start := int32(0)
		for _, cut := range c.cuts {
			dst, start = append(append(dst, word[start:cut]...), continued+" "...), cut
		}
		dst = append(dst, word[start:]...)
	}
	return append(dst, rest[len(body):]...), nil
}

// segment appends the byte offsets at which a word is cut.
func (c *codes) segment(dst []int32, word string) []int32 {
	c.chain, c.starts = c.chain[:0], c.starts[:0]
	for start := 0; start < len(word); {
		_, size := utf8.DecodeRuneInString(word[start:])
		symbol := word[start : start+size]
		if start+size == len(word) && !c.loneEnd {
			symbol += endOfWord
		}
		c.chain.add(c.symbols[symbol], 0, 0)
		c.starts = append(c.starts, int32(start))
		start += size
	}
	if c.loneEnd {
		c.chain.add(c.symbols[endOfWord], 0, 0)
	}
	c.apply(&c.merges)
	for i := c.chain[0].next; i != none && int(i) < len(c.starts); i = c.chain[i].next {
		dst = append(dst, c.starts[i])
	}
	return dst
}

func (c *codes) Join(dst []byte, subwords string) ([]byte, error) {
	return append(dst, strings.ReplaceAll(strings.TrimSuffix(subwords, continued), continued+" ", "")...), nil
}
