package gonmt

import (
	"math"
	"math/rand/v2"
)

// A portion is one corpus among the pairs of a dataset.
type portion struct {
	first, pairs int
	dealt        int // in each pass
}

// A sampler deals a dataset's pairs, in a new random order on each pass. Packed batches have no padding,
// so nothing is gained by sorting on length, and each batch is a fair sample.
type sampler struct {
	data     *dataset
	portions []portion
	seed     uint64
	pass     int64
	order    []int
}

// size counts the pairs of a pass, and the target tokens that they have on average.
func (s *sampler) size() (pairs int, tokens int64) {
	for _, p := range s.portions {
		own := 0
		for i := range p.pairs {
			_, target := s.data.pair(p.first + i)
			own += len(target)
		}
		pairs, tokens = pairs+p.dealt, tokens+int64(math.Round(float64(own)*float64(p.dealt)/float64(p.pairs)))
	}
	return pairs, tokens
}

// shuffle orders a pass. Of each portion it holds whole copies, and then a random part.
func (s *sampler) shuffle(pass int64) {
	random := rand.New(rand.NewPCG(s.seed, uint64(pass)))
	s.pass, s.order = pass, s.order[:0]
	for _, p := range s.portions {
		for i := range p.dealt - p.dealt%p.pairs {
			s.order = append(s.order, p.first+i%p.pairs)
		}
		if rest := p.dealt % p.pairs; rest > 0 {
			for _, i := range random.Perm(p.pairs)[:rest] {
				s.order = append(s.order, p.first+i)
			}
		}
	}
	random.Shuffle(len(s.order), func(i, j int) { s.order[i], s.order[j] = s.order[j], s.order[i] })
}

// at is the pair that is dealt after n others.
func (s *sampler) at(n int64) int {
	if s.order == nil {
		s.shuffle(0)
	}
	size := int64(len(s.order))
	if s.pass != n/size {
		s.shuffle(n / size)
	}
	return s.order[n%size]
}

// batch returns the pairs, at least one, that follow `dealt` others and fit the recipe's batch, and their target tokens.
func (s *sampler) batch(dealt int64, r Recipe) (pairs []int, tokens int) {
	for ; ; dealt++ {
		i := s.at(dealt)
		_, target := s.data.pair(i)
		if len(pairs) > 0 && (len(pairs) == r.BatchSentences || r.BatchSentences == 0 && tokens+len(target) > r.BatchTokens) {
			return pairs, tokens
		}
		pairs, tokens = append(pairs, i), tokens+len(target)
	}
}
