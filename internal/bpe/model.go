// Package bpe learns and applies byte-pair encoding (Sennrich et al. 2016) on raw
// text. Characters outside the alphabet fall back to bytes, so any line survives
// encoding and decoding. It also applies the codes files of subword-nmt.
//
// Ids run in this order: Pad, BOS and EOS; the 256 bytes, of which the first 128
// are also the ASCII characters; the alphabet of other characters; one id a merge.
package bpe

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/godali/godali/internal/intmap"
	"github.com/godali/godali/internal/wordid"
)

// The reserved ids. Encode never produces them and Decode drops them.
const (
	Pad int32 = iota
	BOS
	EOS
	firstByte
)

// MinSize is the size of a vocabulary that holds only the reserved ids and the bytes.
const MinSize = int(firstByte) + 256

// pair is two adjacent ids, the left one in the high half.
type pair uint64

func makePair(left, right int32) pair { return pair(left)<<32 | pair(right) }

func (p pair) split() (left, right int32) { return int32(p >> 32), int32(p) }

// Model is a subword vocabulary. It never changes, so goroutines may share it.
type Model struct {
	spec   spec
	pieces []string          // the text of each id
	chars  intmap.Map[int32] // the id of each character of the alphabet
	merges merges
}

// newModel numbers the pieces of s and checks that each is new and made of earlier ones.
func newModel(s spec) (*Model, error) {
	m := &Model{spec: s, pieces: slices.Grow(basePieces(), len(s.Alphabet)+len(s.Merges))}
	m.merges.Grow(len(s.Merges))
	var known wordid.Vocabulary // numbered from firstByte
	known.Grow(cap(m.pieces))
	known.AppendIDs(nil, m.pieces[firstByte:])
	add := func(piece string) (int32, error) {
		id := firstByte + known.ID(piece)
		if int(id) < len(m.pieces) {
			return 0, fmt.Errorf("piece %q occurs twice", piece)
		}
		m.pieces = append(m.pieces, known.Words[id-firstByte])
		return id, nil
	}
	for _, r := range s.Alphabet {
		id, err := add(string(r))
		if err != nil {
			return nil, err
		}
		*m.chars.At(uint64(r)) = id
	}
	for i, merge := range s.Merges {
		left, right := known.Find(merge[0]), known.Find(merge[1])
		if left < 0 || right < 0 {
			return nil, fmt.Errorf("merge %d joins %q and %q, which are not both earlier pieces", i+1, merge[0], merge[1])
		}
		id, err := add(merge[0] + merge[1])
		if err != nil {
			return nil, err
		}
		*m.merges.At(uint64(makePair(firstByte+left, firstByte+right))) = rule{rank: id, id: id}
	}
	return m, nil
}

// basePieces returns the text of the first MinSize ids.
func basePieces() []string {
	pieces := make([]string, firstByte, MinSize)
	for b := range 256 {
		pieces = append(pieces, string([]byte{byte(b)}))
	}
	return pieces
}

// Size returns the number of ids, the reserved ones and the bytes included.
func (m *Model) Size() int { return len(m.pieces) }

// Decode returns the text of ids, and undoes Encode. Whatever the ids, it is one
// line of UTF-8: reserved ids and those outside the vocabulary are dropped, LF
// becomes a space, and bytes that form no character become U+FFFD.
func (m *Model) Decode(ids []int32) string {
	var b strings.Builder
	b.Grow(4 * len(ids))
	for _, id := range ids {
		if id >= 0 && int(id) < len(m.pieces) {
			b.WriteString(m.pieces[id])
		}
	}
	line := strings.ReplaceAll(strings.TrimPrefix(b.String(), " "), "\n", " ")
	if m.spec.Folded {
		line = unfold(line)
	}
	return strings.ToValidUTF8(line, string(utf8.RuneError))
}
