package lexind

import (
	"context"
	"slices"

	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/internal/wordid"
)

// An exam holds the folded source words of a gold dictionary, and how each has fared.
type exam struct {
	sources  wordid.Vocabulary
	right    groups // the entries of gold
	gold     Lexicon
	verdicts []verdict
}

// A verdict is how one gold source word fared.
type verdict struct {
	covered, inSeed bool
	unlike          bool  // all its gold translations
	rank            uint8 // of its first right translation, from 1; 0 if that is not among those evaluated
}

// groups lists the entries of a lexicon by the number of their source word, in their order.
type groups struct {
	first []int32 // by word: an entry plus 1, or 0
	next  []int32 // likewise, by entry
}

// groupBy takes the number of each entry's word, or -1, and overwrites those.
func groupBy(ids []int32, words int) groups {
	g := groups{make([]int32, words), ids}
	for entry, id := range slices.Backward(ids) {
		if id >= 0 {
			g.next[entry], g.first[id] = g.first[id], int32(entry)+1
		}
	}
	return g
}

// appendTargets appends a word's folded targets in l to dst.
func (g groups) appendTargets(dst []string, l Lexicon, id int) []string {
	for at := g.first[id]; at != 0; at = g.next[at-1] {
		dst = append(dst, fold(l[at-1].Target))
	}
	return dst
}

func foldedSources(l Lexicon) []string {
	words := make([]string, len(l))
	for i, e := range l {
		words[i] = fold(e.Source)
	}
	return words
}

func newExam(gold Lexicon) *exam {
	e := &exam{gold: gold}
	e.sources.Grow(len(gold))
	ids := e.sources.AppendIDs(make([]int32, 0, len(gold)), foldedSources(gold))
	e.right, e.verdicts = groupBy(ids, len(e.sources.Words)), make([]verdict, len(e.sources.Words))
	return e
}

// find gives the number of each entry's source word, or -1.
func (e *exam) find(l Lexicon) []int32 {
	ids := make([]int32, len(l))
	parallel.Chunks(context.Background(), len(l), func(from, to int) {
		e.sources.AppendFound(ids[from:from], foldedSources(l[from:to]))
	})
	return ids
}

// mark gives each word its verdict, and takes it as covered if the lexicon has an entry for it.
func (e *exam) mark(lexicon Lexicon) {
	answers := groupBy(e.find(lexicon), len(e.verdicts))
	parallel.Chunks(context.Background(), len(e.verdicts), func(from, to int) {
		var right, given []string
		for id := from; id < to; id++ {
			right, given = e.right.appendTargets(right[:0], e.gold, id), answers.appendTargets(given[:0], lexicon, id)
			alike := slices.ContainsFunc(right, func(target string) bool { return spelledAlike(e.sources.Words[id], target) })
			e.verdicts[id] = verdict{covered: len(given) > 0, unlike: !alike, rank: firstRight(given, right)}
		}
	})
}

// firstRight is the rank of the first right translation among the distinct ones given. It overwrites those.
func firstRight(given, right []string) uint8 {
	wrong := given[:0]
	for _, target := range given {
		switch {
		case len(wrong) == evaluatedRanks:
			return 0
		case slices.Contains(right, target):
			return uint8(len(wrong) + 1)
		case !slices.Contains(wrong, target):
			wrong = append(wrong, target)
		}
	}
	return 0
}

func (e *exam) evaluation(seed Lexicon) Evaluation {
	for _, id := range e.find(seed) {
		if id >= 0 {
			e.verdicts[id].inSeed = true
		}
	}
	unlike := slices.DeleteFunc(slices.Clone(e.verdicts), func(v verdict) bool { return !v.unlike })
	return Evaluation{All: figuresOf(e.verdicts, seed != nil), Unlike: figuresOf(unlike, seed != nil)}
}

func figuresOf(verdicts []verdict, hasSeed bool) Figures {
	count := func(holds func(verdict) bool) (n int) {
		for _, v := range verdicts {
			if holds(v) {
				n++
			}
		}
		return n
	}
	within := func(ranks uint8) int { return count(func(v verdict) bool { return v.rank > 0 && v.rank <= ranks }) }
	percent := func(part, whole int) float64 { return 100 * float64(part) / float64(max(whole, 1)) }

	f := Figures{Words: len(verdicts), Covered: count(func(v verdict) bool { return v.covered })}
	f.Coverage, f.Accuracy = percent(f.Covered, f.Words), percent(within(1), f.Words)
	f.P1, f.P5, f.P10 = percent(within(1), f.Covered), percent(within(5), f.Covered), percent(within(evaluatedRanks), f.Covered)
	if hasSeed {
		f.InSeed = new(count(func(v verdict) bool { return v.inSeed }))
	}
	return f
}

func spelledAlike(a, b string) bool {
	x, y := []rune(a), []rune(b)
	return 2*levenshtein(x, y) <= max(len(x), len(y))
}

// levenshtein is the fewest insertions, deletions and replacements of a character that turn x into y.
func levenshtein(x, y []rune) int {
	row := slices.Grow(make([]int, 0, 64), len(y)+1)[:len(y)+1] // from the part of x so far to each prefix of y
	for j := range row {
		row[j] = j
	}
	for i := range x {
		diagonal := row[0]
		row[0]++
		for j := range y {
			if x[i] != y[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(y)]
}
