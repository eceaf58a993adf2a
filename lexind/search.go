package lexind

import (
	"math"

	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/resume"
	"github.com/godali/godali/native"
)

// lists hold k neighbours for each word of a space, by falling score, then by rising id.
type lists struct {
	k      int
	scores []float32
	ids    []int32
	slots  []int32 // by word, which list is its own; nil if each has the list of its number
}

// emptyLists have only unused places, which any neighbour takes.
func emptyLists(threads, words, k int) lists {
	l := lists{k: k, scores: make([]float32, words*k), ids: make([]int32, words*k)}
	parallel.Ranges(threads, words*k, valueGrain/4, func(from, to int) {
		scores, ids, unused := l.scores[from:to], l.ids[from:to], float32(math.Inf(-1))
		for at := range scores {
			scores[at], ids[at] = unused, math.MaxInt32
		}
	})
	return l
}

// listsFor are empty lists for the wanted words of n. The others share one that nothing can enter.
func listsFor(threads, n, k int, wanted func(word int) bool) lists {
	slots, used := make([]int32, n), 1
	for word := range slots {
		if wanted(word) {
			slots[word] = int32(used)
			used++
		}
	}
	l := emptyLists(threads, used, k)
	l.slots, l.scores[k-1] = slots, float32(math.Inf(1))
	return l
}

// has tells whether a word has a list of its own.
func (l lists) has(word int) bool { return l.slots == nil || l.slots[word] != 0 }

func (l lists) start(word int) int {
	if l.slots != nil {
		word = int(l.slots[word])
	}
	return word * l.k
}

func (l lists) of(word int) (scores []float32, ids []int32) {
	return l.scores[l.start(word):][:l.k], l.ids[l.start(word):][:l.k]
}

// last is the lowest score in a word's list, which no word outside the list exceeds.
func (l lists) last(word int) float32 { return l.scores[l.start(word)+l.k-1] }

// offer puts a neighbour in its place, if it has one and is not there yet, in a word's list.
func (l lists) offer(word int, score float32, id int32) {
	scores, ids := l.of(word)
	at := l.k
	for at > 0 && (score > scores[at-1] || score == scores[at-1] && id < ids[at-1]) {
		at--
	}
	if at == l.k || at > 0 && ids[at-1] == id {
		return
	}
	copy(scores[at+1:], scores[at:])
	copy(ids[at+1:], ids[at:])
	scores[at], ids[at] = score, id
}

// A party is one side of a search.
type party struct {
	vectors native.Matrix // of unit length
	lists   lists         // to merge the other side into; optional
	penalty []float32     // optional, by word: taken off its cosines in the other side's lists
	first   int           // the id of its first word
}

// search completes each party's lists from one pass over their products.
func (s *session) search(label string, x, y party) {
	defer s.Range("neighbours")()
	defer s.scope()()
	m, n, d := x.vectors.Rows(), y.vectors.Rows(), x.vectors.Cols()
	done := func(int64) {}
	if s.shows {
		task := progress.Start(s.ctx, label, int64(m)*int64(n), "pairs")
		defer task.Done()
		done = task.Add
	}
	// Blocks are as square as they can be, since the device rounds both anew for each meeting.
	cells := s.blockProducts / float64(max(d, 128))
	height := evenPart(m, max(math.Sqrt(cells), cells/float64(n)))
	width := evenPart(n, cells/float64(height))
	across := (n + width - 1) / width
	blocks, next := (m+height-1)/height*across, int64(0)
	name, state := s.searchName(blocks, x, y), searchState(&next, x, y)
	if name != "" {
		s.load(name, state)
	}
	allX, allY := s.block(x), s.block(y)
	done(min(int64(m), next/int64(across)*int64(height)) * int64(n))
	for stopped := false; int(next) < blocks && !stopped; {
		if stopped = s.err() != nil; !stopped {
			i, j := int(next)/across*height, int(next)%across*width
			a, b := part(allX, i, min(i+height, m)), part(allY, j, min(j+width, n))
			s.Neighbours(a, b)
			_ = s.Sync() // s.err has it
			done(int64(a.Vectors.Rows()) * int64(b.Vectors.Rows()))
			next++
		}
		if name != "" && (int(next) == blocks || resume.Due(s.ctx)) {
			s.collect(x.lists, allX)
			s.collect(y.lists, allY)
			s.save(name, state)
			stopped = s.err() != nil
		}
	}
	s.collect(x.lists, allX)
	s.collect(y.lists, allY)
	if s.err() != nil { // callers may follow the ids
		clear(x.lists.ids)
		clear(y.lists.ids)
	}
}

// evenPart is a multiple of 4 that cuts n into nearly equal parts of at most about `most`.
func evenPart(n int, most float64) int {
	return int(math.Ceil(float64(n)/math.Ceil(float64(n)/most)/4)) * 4
}

func (s *session) block(p party) native.NeighbourBlock {
	n, b := p.vectors.Rows(), native.NeighbourBlock{Vectors: p.vectors, FirstID: p.first}
	if k := p.lists.k; k > 0 {
		b.Scores, b.IDs = s.put(n, k, p.lists.scores), s.matrix(native.I32, n, k)
		s.SetInts(b.IDs, p.lists.ids)
	}
	if p.penalty != nil {
		b.Penalty = s.put(1, n, p.penalty)
	}
	return b
}

func (s *session) collect(l lists, b native.NeighbourBlock) {
	if l.k > 0 {
		s.Floats(b.Scores, l.scores)
		s.Ints(b.IDs, l.ids)
	}
}

// part is rows [from, to) of b.
func part(b native.NeighbourBlock, from, to int) native.NeighbourBlock {
	return native.NeighbourBlock{
		Vectors: b.Vectors.RowRange(from, to), Penalty: b.Penalty.ColRange(from, to),
		Scores: b.Scores.RowRange(from, to), IDs: b.IDs.RowRange(from, to), FirstID: b.FirstID + from,
	}
}
