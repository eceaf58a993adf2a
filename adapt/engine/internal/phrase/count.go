package phrase

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/lexind/align"
)

const (
	maxTranslations = 20   // that a source phrase keeps
	discount        = 0.75 // is taken off each pair's count, as one sighting proves little
	orderPrior      = 1.5  // sightings with the whole corpus's orientations that each pair is given
)

// A sighting is one occurrence of a phrase pair.
type sighting struct {
	source  uint64
	at      int32
	length  uint8
	order   uint8    // the orientation before it, times orientations, plus that after it
	lexical [2]uint8 // of the source, and of the target
}

// bucketBits of a source's hash choose its bucket, which is then small enough to sort in cache.
const bucketBits = 12

// A counter gathers sightings.
type counter struct {
	text    []int32
	buckets [1 << bucketBits][]sighting
	targets map[uint64]int32 // sightings, by the target's hash
	orders  [2][orientations]float64
	total   int
}

func (c *counter) add(s sighting) {
	bucket := &c.buckets[s.source>>(64-bucketBits)]
	*bucket = append(*bucket, s)
	c.targets[c.targetOf(s)]++
	s.countOrder(&c.orders)
	c.total++
}

func (s sighting) countOrder(counts *[2][orientations]float64) {
	counts[0][s.order/uint8(orientations)]++
	counts[1][s.order%uint8(orientations)]++
}

func (c *counter) targetOf(s sighting) uint64 { return hashIDs(0, c.text[s.at:][:s.length]) }

// newTable extracts and scores the phrase pairs of a corpus, whose links come from a function of the pair.
func newTable(ctx context.Context, b *bitext, links func(int) []align.Link, longest [2]int32) (*table, error) {
	task := progress.Start(ctx, "extracting phrases", 2*int64(b.source.Len()), "pairs")
	defer task.Done()
	eachPair := func(visit func(n int, m *matrix, words [2][]int32)) {
		var m matrix
		for n := 0; n < b.source.Len() && ctx.Err() == nil; n++ {
			words := [2][]int32{b.source.Sentence(n), b.folded.Sentence(n)}
			m.reset(len(words[0]), len(words[1]), links(n))
			visit(n, &m, words)
			task.Add(1)
		}
	}
	counts := newWordCounts(len(b.source.Words), len(b.folded.Words))
	eachPair(func(_ int, m *matrix, words [2][]int32) { counts.add(m, words) })

	hashes := make([]uint64, len(b.source.Words))
	for id, key := range b.source.Words {
		hashes[id] = hashWord(key)
	}
	c := &counter{text: b.target.Tokens, targets: make(map[uint64]int32, len(b.target.Tokens))}
	// A word that never makes a phrase by itself gets its likeliest link as one, or it would be copied like an unknown word.
	alone, spare := make([]bool, len(hashes)), make([]sighting, len(hashes))
	var sums [2][align.MaxWords + 1]float64
	eachPair(func(n int, m *matrix, words [2][]int32) {
		counts.weigh(&sums, m, words)
		sight := func(source, target span) sighting {
			order := m.orient(source, target)
			s := sighting{at: int32(b.target.Start(n)) + target.start, length: uint8(target.len()), order: uint8(order[0]*orientations + order[1])}
			for _, id := range words[0][source.start:source.end] {
				s.source = extend(s.source, hashes[id])
			}
			for side, of := range [2]span{source, target} {
				s.lexical[side] = quantise(sums[side][of.end]-sums[side][of.start], scoreStep)
			}
			return s
		}
		m.extract(longest, func(source, target span) {
			if c.add(sight(source, target)); source.len() == 1 {
				alone[words[0][source.start]] = true
			}
		})
		for _, l := range m.links {
			if id, i, j := words[0][l.Source], int32(l.Source), int32(l.Target); !alone[id] {
				if s := sight(span{i, i + 1}, span{j, j + 1}); spare[id].length == 0 || s.lexicalCost() < spare[id].lexicalCost() {
					spare[id] = s
				}
			}
		}
	})
	for id, s := range spare {
		if !alone[id] && s.length > 0 {
			c.add(s)
		}
	}
	task.Done()
	return c.score(ctx)
}

func (s sighting) lexicalCost() int { return int(s.lexical[0]) + int(s.lexical[1]) }

// A keyed sighting has its target's hash.
type keyed struct {
	sighting
	target uint64
}

// score turns the sightings into a table, and frees them as it goes.
func (c *counter) score(ctx context.Context) (*table, error) {
	task := progress.Start(ctx, "scoring phrases", int64(c.total), "phrases")
	defer task.Done()
	t := &table{text: c.text, starts: []uint32{0}, entries: make([]entry, 0, c.total*3/4)} // most pairs are seen once
	var all []keyed
	var entries []entry
	for i := 0; i < len(c.buckets) && ctx.Err() == nil; i++ {
		all = all[:0]
		for _, s := range c.buckets[i] {
			all = append(all, keyed{s, c.targetOf(s)})
		}
		c.buckets[i] = nil
		slices.SortFunc(all, func(a, b keyed) int {
			if a.source != b.source {
				return cmp.Compare(a.source, b.source)
			}
			return cmp.Compare(a.target, b.target)
		})
		for rest := all; len(rest) > 0; {
			source := cutRun(&rest, func(k *keyed) uint64 { return k.source })
			t.sources, entries = append(t.sources, source[0].source), entries[:0]
			for total := len(source); len(source) > 0; {
				entries = append(entries, c.entry(cutRun(&source, func(k *keyed) uint64 { return k.target }), total))
			}
			if len(entries) > maxTranslations {
				slices.SortFunc(entries, func(a, b entry) int { return a.cost() - b.cost() })
			}
			t.entries = append(t.entries, entries[:min(len(entries), maxTranslations)]...)
			t.starts = append(t.starts, uint32(len(t.entries)))
		}
		task.Add(int64(len(all)))
	}
	return t, ctx.Err()
}

// cutRun takes from a list those at its start that have the same key.
func cutRun(list *[]keyed, key func(*keyed) uint64) []keyed {
	all, n := *list, 1
	for n < len(all) && key(&all[n]) == key(&all[0]) {
		n++
	}
	*list = all[n:]
	return all[:n]
}

// entry scores the sightings of one pair, whose source has that many in all. Its lexical weights are the best seen.
func (c *counter) entry(pair []keyed, sourceTotal int) entry {
	e := entry{at: pair[0].at, length: uint16(pair[0].length)}
	lexical := pair[0].lexical
	var orders [2][orientations]float64
	for _, s := range pair {
		lexical = [2]uint8{min(lexical[0], s.lexical[0]), min(lexical[1], s.lexical[1])}
		s.countOrder(&orders)
	}
	count := float64(len(pair))
	e.scores = [...]uint8{
		forwardPhrase:   quantise(math.Log((count-discount)/float64(sourceTotal)), scoreStep),
		backwardPhrase:  quantise(math.Log((count-discount)/float64(c.targets[pair[0].target])), scoreStep),
		forwardLexical:  lexical[1],
		backwardLexical: lexical[0],
	}
	for side := range orders {
		for o, seen := range orders[side] {
			e.order[side][o] = quantise(math.Log((seen+orderPrior*c.orders[side][o]/float64(c.total))/(count+orderPrior)), orderStep)
		}
	}
	return e
}

// cost ranks the translations of one source before any weights are known.
func (e *entry) cost() int {
	return 4*int(e.scores[forwardPhrase]) + int(e.scores[backwardPhrase]) + int(e.scores[forwardLexical]) + int(e.scores[backwardLexical])
}
