package gonmt

import (
	"math/rand/v2"
	"slices"
	"sort"
)

const (
	longestInsertion = 6  // subwords
	rareCount        = 20 // a subword that the corpus shows this often is inserted half as often as one that it lacks
)

// withRareSubwords returns the pairs, a share of which have the same few rare subwords put into both sides.
// A new model then learns to copy the names and terms that it does not know, and every embedding gets trained.
// It uses d up, so that the corpus is not held twice.
func (d *dataset) withRareSubwords(share float64, vocabulary int, firstText int32, maxLength int, seed uint64) *dataset {
	random := rand.New(rand.NewPCG(seed, 1<<63))
	below := make([]float64, vocabulary) // counts at first; then the weight of the ids up to each
	for _, b := range d.blocks {
		for _, id := range b.ids {
			if int(id) < vocabulary {
				below[id]++
			}
		}
	}
	var total float64
	for id, count := range below {
		if int32(id) >= firstText {
			total += 1 / (count + rareCount)
		}
		below[id] = total
	}
	out := &dataset{tokens: d.tokens, skipped: d.skipped}
	var insertion []int32
	var sides [2][]int32
	for i := range d.len() {
		source, target := d.pair(i)
		if (i+1)%blockPairs == 0 {
			d.blocks[i/blockPairs] = block{}
		}
		sides[0], sides[1] = sides[0][:0], sides[1][:0]
		if int(source[0]) >= vocabulary { // a tag stays first
			sides[0], source = append(sides[0], source[0]), source[1:]
		}
		var at [2]int
		insertion = insertion[:0]
		if random.Float64() < share && max(len(source), len(target))+longestInsertion <= maxLength {
			at = anchor(random, source, target)
			for range 1 + random.IntN(longestInsertion) {
				insertion = append(insertion, int32(sort.SearchFloat64s(below, total*(1-random.Float64()))))
			}
		}
		for side, ids := range [][]int32{source, target} {
			sides[side] = append(append(append(sides[side], ids[:at[side]]...), insertion...), ids[at[side]:]...)
			out.tokens[side] += int64(len(insertion))
		}
		out.add(sides[0], sides[1])
	}
	return out
}

// anchor picks matching places in a pair: its start, or a subword that each side holds once, such as a name or a comma.
func anchor(random *rand.Rand, source, target []int32) [2]int {
	only := func(ids []int32, id int32) int {
		at := slices.Index(ids, id)
		if at < 0 || slices.Contains(ids[at+1:], id) {
			return -1
		}
		return at
	}
	places := [][2]int{{0, 0}}
	for _, id := range source[:len(source)-1] {
		if at := [2]int{only(source, id), only(target, id)}; min(at[0], at[1]) > 0 {
			places = append(places, at)
		}
	}
	return places[random.IntN(len(places))]
}
