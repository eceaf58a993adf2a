package sentencepiece

import (
	"container/heap"
	"fmt"
	"slices"
	"unicode/utf8"
)

// A span is a piece of normalised text, or a character that no piece covers.
type span struct {
	text  string
	known bool
}

// Encode splits a line into pieces. A run of characters that the model lacks is one
// piece of that text, or with byte fallback a piece such as <0xE4> for each byte.
func (m *Model) Encode(line string) []string {
	text, segment := m.normalizer.apply(line), m.viterbi
	if m.kind == bpeModel {
		segment = m.merge
	}
	spans := segment(text)
	pieces := make([]string, 0, len(spans))
	end := 0
	for i, s := range spans {
		end += len(s.text)
		switch {
		case !s.known && m.byteFallback:
			for _, b := range []byte(s.text) {
				pieces = append(pieces, fmt.Sprintf("<0x%02X>", b))
			}
		case !s.known && i > 0 && !spans[i-1].known:
			run := &pieces[len(pieces)-1]
			*run = text[end-len(s.text)-len(*run) : end]
		default:
			pieces = append(pieces, s.text)
		}
	}
	return pieces
}

// viterbi finds the most probable split. Its float32 sums and their order decide ties as SentencePiece's do.
func (m *Model) viterbi(text string) []span {
	const unknownPenalty, largestScore = 10, 100_000
	type path struct {
		score  float32
		length int32 // of its last piece
		known  bool
	}
	best := make([]path, len(text)+1) // of the paths that end at each byte
	pieces, reached := m.matchable(), 0
	for at := 0; at < len(text); {
		if sum := best[at].score; max(sum, -sum) > largestScore {
			for i := at; i <= reached; i++ {
				best[i].score -= sum
			}
		}
		offer := func(length int, score float32, known bool) {
			if p := &best[at+length]; p.length == 0 || score+best[at].score > p.score {
				*p = path{score + best[at].score, int32(length), known}
			}
			reached = max(reached, at+length)
		}
		_, char := utf8.DecodeRuneInString(text[at:])
		covered := false
		for length, id := range pieces.prefixes(text[at:]) {
			score := m.pieces[id].score
			if m.pieces[id].kind == userPiece {
				score = float32(0.1 * float64(length-1))
			}
			offer(length, score, true)
			covered = covered || length == char
		}
		if !covered {
			offer(char, m.lowestScore-unknownPenalty, false)
		}
		at += char
	}
	spans := make([]span, 0, len(text)/4)
	for end := len(text); end > 0; end -= int(best[end].length) {
		spans = append(spans, span{text[end-int(best[end].length) : end], best[end].known})
	}
	slices.Reverse(spans)
	return spans
}

// merge starts from characters, and joins the neighbours that form the best piece, the leftmost first, until none do.
func (m *Model) merge(text string) []span {
	type symbol struct {
		previous, end int  // end is 0 once the symbol has joined the one before it
		frozen        bool // user-defined
	}
	symbols := make([]symbol, len(text)+1) // each at the byte where it starts
	pieces := m.matchable()
	var queue mergeQueue
	offer := func(left, right int) {
		if right == 0 || right == len(text) || symbols[left].frozen || symbols[right].frozen {
			return
		}
		end := symbols[right].end
		if length, id := pieces.longest(text[left:end]); length == end-left {
			heap.Push(&queue, candidate{m.pieces[id].score, left, right, end})
		}
	}
	for previous, at := 0, 0; at < len(text); previous, at = at, symbols[at].end {
		user, _ := m.normalizer.verbatim.longest(text[at:])
		_, char := utf8.DecodeRuneInString(text[at:])
		symbols[at] = symbol{previous, at + max(user, char), user > 0}
		offer(previous, at)
	}
	for len(queue) > 0 {
		c := heap.Pop(&queue).(candidate)
		if symbols[c.left].end != c.right || symbols[c.right].end != c.end {
			continue
		}
		symbols[c.left].end, symbols[c.right].end, symbols[c.end].previous = c.end, 0, c.left
		offer(symbols[c.left].previous, c.left)
		offer(c.left, c.end)
	}
	var spans []span
	for at := 0; at < len(text); at = symbols[at].end {
		part := text[at:symbols[at].end]
		length, _ := pieces.longest(part)
		spans = append(spans, span{part, length == len(part)})
	}
	return spans
}

// A candidate joins text[left:right] and text[right:end].
type candidate struct {
	score            float32
	left, right, end int
}

type mergeQueue []candidate

func (q mergeQueue) Len() int      { return len(q) }
func (q mergeQueue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (q *mergeQueue) Push(c any)   { *q = append(*q, c.(candidate)) }

func (q mergeQueue) Less(i, j int) bool {
	return q[i].score > q[j].score || q[i].score == q[j].score && q[i].left < q[j].left
}

func (q *mergeQueue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
