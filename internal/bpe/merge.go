package bpe

import (
	"math"

	"github.com/godali/godali/internal/intmap"
)

// A rule says when a pair is merged, the lowest rank first, and what it becomes. Ranks start above 0.
type rule struct{ rank, id int32 }

type merges = intmap.Map[rule] // by pair

// A merger applies merges to the word in its chain.
type merger struct {
	chain  chain
	queue  queue
	merged []int32 // the positions merged under the current rank
}

// apply merges the pair of the lowest rank wherever it occurs, from left to right, and repeats
// until no pair has a rule.
func (m *merger) apply(rules *merges) {
	if len(m.chain) <= shortChain {
		m.applyByScans(rules)
	} else {
		m.applyByQueue(rules)
	}
}

const shortChain = 32

// applyByScans takes O(n²), but has few branches.
func (m *merger) applyByScans(rules *merges) {
	var room [shortChain]rule
	at := room[:len(m.chain)]
	for i := range at {
		at[i], _ = m.ruleAt(rules, int32(i))
	}
	for {
		lowest := uint32(math.MaxUint32) // less 1, so that no rule comes last
		for _, r := range at {
			lowest = min(lowest, uint32(r.rank-1))
		}
		if lowest == math.MaxUint32 {
			return
		}
		for i := range at {
			if uint32(at[i].rank-1) != lowest {
				continue
			}
			at[m.chain[i].next] = rule{}
			m.chain.merge(int32(i), at[i].id)
			at[i], _ = m.ruleAt(rules, int32(i))
			if before := m.chain[i].prev; before != none {
				at[before], _ = m.ruleAt(rules, before)
			}
		}
	}
}

// applyByQueue takes O(n log n).
func (m *merger) applyByQueue(rules *merges) {
	for i := range m.chain {
		m.offer(rules, int32(i))
	}
	for len(m.queue) > 0 {
		m.merged = m.merged[:0]
		for rank := m.queue[0].key; len(m.queue) > 0 && m.queue[0].key == rank; {
			i := m.queue.pop().at
			if r, ok := m.ruleAt(rules, i); ok && int64(r.rank) == rank {
				m.chain.merge(i, r.id)
				m.merged = append(m.merged, i)
			}
		}
		for _, i := range m.merged { // only now, as a pair that a merge creates may rank below it
			m.offer(rules, m.chain[i].prev)
			m.offer(rules, i)
		}
	}
}

func (m *merger) ruleAt(rules *merges, i int32) (r rule, ok bool) {
	if p, ok := m.chain.pairAt(i); ok {
		r = rules.Get(uint64(p))
	}
	return r, r.rank != 0
}

// offer queues the pair at position i if it has a rule.
func (m *merger) offer(rules *merges, i int32) {
	if r, ok := m.ruleAt(rules, i); ok {
		m.queue.push(entry{key: int64(r.rank), tie: uint64(i), at: i})
	}
}
