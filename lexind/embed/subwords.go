package embed

import (
	"iter"
	"slices"
	"unicode/utf8"
)

// maxSpelled is the length in characters beyond which a token, such as a hash, gets no n-grams.
const maxSpelled = 100

// subwords say which input rows make up each word, as native.Subwords does.
//
// N-grams that occur in exactly the same words always get the same update, so they are one row whose
// share of a word is that of them all. Row w stands for word w and for the n-grams that no other word has.
type subwords struct {
	rows           int
	starts, pieces []int32
	shares         []float32
}

// ngrams yields the runs of minN to maxN characters of "<word>", but neither bracket alone.
func ngrams(word string, minN, maxN int) iter.Seq[string] {
	return func(yield func(string) bool) {
		if utf8.RuneCountInString(word) > maxSpelled {
			return
		}
		marked := "<" + word + ">"
		for start := range marked {
			for n, end := 1, start; n <= maxN && end < len(marked); n++ {
				_, size := utf8.DecodeRuneInString(marked[end:])
				end += size
				bracket := n == 1 && (start == 0 || end == len(marked))
				if n >= minN && !bracket && !yield(marked[start:end]) {
					return
				}
			}
		}
	}
}

func findSubwords(words []string, minN, maxN int) subwords {
	grams, count := numberNgrams(words, minN, maxN)
	class, classWords := classify(grams, count)
	s := subwords{starts: []int32{0}, rows: len(words)}
	rowOf := make([]int32, len(classWords)) // 0 until the class has a row
	for w, own := range grams {
		start := len(s.pieces)
		share := 1 / float32(1+len(own))
		s.pieces, s.shares = append(s.pieces, int32(w)), append(s.shares, share)
		for _, gram := range own {
			c, row := class[gram], int32(w)
			if classWords[c] > 1 {
				if rowOf[c] == 0 {
					rowOf[c] = int32(s.rows)
					s.rows++
				}
				row = rowOf[c]
			}
			if at := slices.Index(s.pieces[start:], row); at >= 0 {
				s.shares[start+at] += share
			} else {
				s.pieces, s.shares = append(s.pieces, row), append(s.shares, share)
			}
		}
		s.starts = append(s.starts, int32(len(s.pieces)))
	}
	return s
}

// numberNgrams returns each word's distinct n-grams as numbers below count.
func numberNgrams(words []string, minN, maxN int) (grams [][]int32, count int) {
	index := map[string]int32{}
	grams = make([][]int32, len(words))
	var own []int32
	for w, word := range words {
		own = own[:0]
		for gram := range ngrams(word, minN, maxN) {
			id, known := index[gram]
			if !known {
				id = int32(len(index))
				index[gram] = id
			}
			if !slices.Contains(own, id) {
				own = append(own, id)
			}
		}
		grams[w] = slices.Clone(own)
	}
	return grams, len(index)
}

// classify gives two n-grams the same class if the same words have them, and counts each class's words.
// All start in class 0, and each word moves its own from their old classes to new ones.
func classify(grams [][]int32, count int) (class, classWords []int32) {
	class, classWords = make([]int32, count), []int32{0}
	movedTo := []int32{0}
	for _, own := range grams {
		firstNew := int32(len(classWords))
		for _, gram := range own {
			old := class[gram]
			if movedTo[old] < firstNew {
				movedTo[old] = int32(len(classWords))
				classWords, movedTo = append(classWords, classWords[old]+1), append(movedTo, 0)
			}
			class[gram] = movedTo[old]
		}
	}
	return class, classWords
}
