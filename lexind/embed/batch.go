package embed

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/godali/godali/native"
)

const (
	maxBatch = 2048
	// minSteps is how many batches an epoch should have, as a frequent word moves only once in each.
	minSteps = 256
	// rarestEntries is how often the rarest word stands in the table of negatives.
	rarestEntries = 2
)

// A batch is what one step takes.
type batch struct {
	centres   []native.Centre
	negatives []int32
	read      int64 // words of the text that were passed over since training began
	next      place // where the sampler stands after it
}

// A place is all that the coming batches depend on, beside the text.
type place struct {
	rng      rand.PCG
	shuffles []rand.PCG // rng as each epoch so far began
	taken    int64      // sentences of this epoch
	passed   int64      // words since training began
	rest     []int32    // of the last sentence, subsampled, that is in no batch yet
}

// A sampler turns a text into batches.
type sampler struct {
	*text
	options Options
	size    int      // centres in a batch
	keep    []uint32 // for each word, the chance to survive subsampling, out of MaxUint32
	noise   []int32  // each word in proportion to its count to the power 0.75
	place
}

func newSampler(t *text, o Options) *sampler {
	s := &sampler{text: t, options: o, place: place{rng: *rand.NewPCG(o.Seed, 1)}}
	rarest, kept := float64(t.counts[len(t.counts)-1]), 0.0
	for w, count := range t.counts {
		ratio := o.Subsample * float64(len(t.Tokens)) / float64(count)
		chance := min(math.Sqrt(ratio)+ratio, 1)
		kept += chance * float64(count)
		s.keep = append(s.keep, uint32(chance*math.MaxUint32))
		for range int(math.Round(rarestEntries * math.Pow(float64(count)/rarest, 0.75))) {
			s.noise = append(s.noise, int32(w))
		}
	}
	s.size = min((int(kept)/minSteps/native.SkipgramGroup+1)*native.SkipgramGroup, maxBatch)
	return s
}

// below returns a number in [0, n).
func (s *sampler) below(n int) int { return int(s.rng.Uint64() >> 32 * uint64(n) >> 32) }

// thinned yields the rest of every epoch's sentences, in a fresh order and subsampled.
func (s *sampler) thinned() iter.Seq[[]int32] {
	return func(yield func([]int32) bool) {
		order := make([]int, s.Len())
		for i := range order {
			order[i] = i
		}
		shuffle := func(rng *rand.PCG) {
			rand.New(rng).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		}
		for _, rng := range s.shuffles {
			shuffle(&rng)
		}
		for kept := s.rest; yield(kept); {
			for kept = kept[:0]; len(kept) < 2; s.taken++ {
				if len(s.shuffles) == 0 || s.taken == int64(len(order)) {
					if len(s.shuffles) == s.options.Epochs {
						return
					}
					s.shuffles, s.taken = append(s.shuffles, s.rng), 0
					shuffle(&s.rng)
				}
				sentence := s.Sentence(order[s.taken])
				kept = slices.DeleteFunc(append(kept[:0], sentence...), func(w int32) bool { return uint32(s.rng.Uint64()) > s.keep[w] })
				s.passed += int64(len(sentence))
			}
		}
	}
}

// batches yields what is left of training. A sentence that does not fit starts the next batch,
// unless that would leave more than a group's worth of centres spare: then it is cut.
func (s *sampler) batches() iter.Seq[batch] {
	return func(yield func(batch) bool) {
		b := batch{centres: make([]native.Centre, 0, s.size)}
		for sentence := range s.thinned() {
			for len(sentence) > 0 {
				room := s.size - len(b.centres)
				if len(sentence) <= room || room >= native.SkipgramGroup {
					n := min(len(sentence), room)
					b.centres, b.read, sentence = s.appendCentres(b.centres, sentence[:n]), s.passed, sentence[n:]
					continue
				}
				if !yield(s.finish(b, sentence)) {
					return
				}
				b = batch{centres: make([]native.Centre, 0, s.size)}
			}
		}
		if len(b.centres) > 0 {
			yield(s.finish(b, nil))
		}
	}
}

func (s *sampler) appendCentres(centres []native.Centre, sentence []int32) []native.Centre {
	for i, w := range sentence {
		reach := 1 + s.below(s.options.Window)
		centres = append(centres, native.Centre{Word: w, Before: int32(min(reach, i)), After: int32(min(reach, len(sentence)-1-i))})
	}
	return centres
}

// finish pads a batch, draws its negatives and notes the place.
func (s *sampler) finish(b batch, rest []int32) batch {
	for len(b.centres) < s.size {
		b.centres = append(b.centres, native.Centre{Word: -1})
	}
	b.negatives = make([]int32, s.size/native.SkipgramGroup*s.options.draws())
	for i := range b.negatives {
		b.negatives[i] = s.noise[s.below(len(s.noise))]
	}
	b.next = s.place
	b.next.rest = slices.Clone(rest)
	return b
}
