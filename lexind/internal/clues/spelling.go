package clues

import (
	"hash/fnv"
	"math/bits"
	"slices"

	"golang.org/x/text/unicode/norm"
)

const (
	maxLetters  = 64 // of a word that are compared
	stemLetters = 5
	// SketchDim is the length of a word's sketch.
	SketchDim = 256
)

// spelling is a vocabulary without its accents, and its words grouped by how they begin and end.
type spelling struct {
	letters [][]rune
	stem    []int32                // by word: the first word that begins as it does
	family  [][]int32              // by such a word: the first few that begin as it does
	ending  [maxEnding + 1][]int32 // by length and word: the first word that ends as it does
	forms   [][]int32
}

func spell(words []string) spelling {
	s := spelling{letters: make([][]rune, len(words)), family: make([][]int32, len(words))}
	for id, word := range words {
		letters := slices.DeleteFunc([]rune(norm.NFD.String(word)), func(r rune) bool { return r >= 0x300 && r < 0x370 })
		s.letters[id] = letters[:min(len(letters), maxLetters)]
	}
	group := func(part func([]rune) []rune) (firsts []int32) {
		first := map[string]int32{}
		for id, letters := range s.letters {
			key := string(part(letters))
			if _, found := first[key]; !found {
				first[key] = int32(id)
			}
			firsts = append(firsts, first[key])
		}
		return firsts
	}
	s.stem = group(func(l []rune) []rune { return l[:min(len(l), stemLetters)] })
	for n := range s.ending {
		s.ending[n] = group(func(l []rune) []rune { return l[max(0, len(l)-n):] })
	}
	s.forms = findForms(s.letters)
	for id, stem := range s.stem {
		if len(s.family[stem]) < 4 {
			s.family[stem] = append(s.family[stem], int32(id))
		}
	}
	return s
}

// Sketches hashes the letter pairs and triples of each of the first n words into SketchDim numbers.
// Words that are spelled alike get a high cosine.
func (l *Language) Sketches(n int) []float32 {
	sketches := make([]float32, n*SketchDim)
	for id, letters := range l.letters[:n] {
		letters = slices.Concat([]rune{' '}, letters, []rune{' '})
		for size := 2; size <= 3; size++ {
			for i := 0; i+size <= len(letters); i++ {
				h := fnv.New32a()
				_, _ = h.Write([]byte(string(letters[i : i+size]))) // a hash never fails
				mixed := h.Sum32() * 0x9e3779b1
				sketches[id*SketchDim+int(mixed>>24)] += float32(mixed>>22&2) - 1
			}
		}
	}
	return sketches
}

// commonLetters is the length of the longest common subsequence, by bit vectors (Crochemore et al. 2001).
func commonLetters(a, b []rune) int {
	v := ^uint64(0)
	for _, r := range b {
		var matches uint64
		for i, x := range a {
			if x == r {
				matches |= 1 << i
			}
		}
		v = (v + v&matches) | (v &^ matches)
	}
	return bits.OnesCount64(^v)
}

func commonStart(a, b []rune) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

const spellingClues = 6

// spellings appends how alike two words are spelled.
func spellings(dst []float32, a *Language, s int32, b *Language, t int32) []float32 {
	x, y := a.letters[s], b.letters[t]
	shorter, longer := float32(max(1, min(len(x), len(y)))), float32(max(1, len(x), len(y)))
	common, prefix := float32(commonLetters(x, y)), commonStart(x, y)
	var same float32
	if a.Words[s] == b.Words[t] {
		same = 1
	}
	return append(dst, same, 2*common/longer, 2*common/(shorter+1), 2*float32(prefix)/(shorter+1),
		log(float32(len(x)+1)/float32(len(y)+1)), log(float32(len(x)+1))-2)
}
