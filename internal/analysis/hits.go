package analysis

import (
	"cmp"
	"maps"
	"slices"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/token"
)

const (
	bucketCount = 5
	maxExamples = 3
)

// A Rate counts unseen words, each once in a sentence.
type Rate struct {
	Valid     int     `json:"valid"`     // C: the reference holds the word's translation
	Hits      int     `json:"hits"`      // Ct: the output holds it
	Confirmed int     `json:"confirmed"` // both do
	Percent   float64 `json:"percent"`   // Ct / C, the paper's hit rate, which can pass 100
	Recall    float64 `json:"recall"`    // Confirmed / C, which cannot
}

func (r *Rate) add(valid, hit bool) {
	if valid {
		r.Valid++
	}
	if hit {
		r.Hits++
	}
	if valid && hit {
		r.Confirmed++
	}
	if r.Valid > 0 {
		r.Percent, r.Recall = percent(r.Hits, r.Valid), percent(r.Confirmed, r.Valid)
	}
}

// A Bucket is the words of one range of frequencies (figure 3). Equally frequent words stay together.
type Bucket struct {
	// Percentile is 20 for the rarest fifth of the words that occur, up to 100, and 0 for those that never do.
	Percentile   int   `json:"percentile"`
	MinFrequency int64 `json:"min_frequency"`
	MaxFrequency int64 `json:"max_frequency"`
	Words        int   `json:"words"`
	Rate
}

// A Kind is the hits of one kind, and the pairs of words that make most of them.
type Kind struct {
	Hits     int         `json:"hits"`
	Percent  float64     `json:"percent"` // of all hits
	Examples [][2]string `json:"examples,omitempty"`
}

// Kinds sorts each hit into the first kind that fits (section 3.4).
type Kinds struct {
	SameSpelling   Kind `json:"same_spelling"`
	InLexicon      Kind `json:"in_lexicon"`
	SharedSubwords Kind `json:"shared_subwords"`
	Other          Kind `json:"other"`
}

// Hits is how one system translates the unseen words.
type Hits struct {
	Rate
	Buckets []Bucket `json:"buckets,omitempty"` // the rarest first, without the empty ones; alike for all systems
	Kinds   Kinds    `json:"kinds"`
}

// Hits scores a system's translations of the test set. lexicon is the one that it was adapted with, or nil.
func (u *Unseen) Hits(translations corpus.Lines, lexicon [][2]string) (Hits, error) {
	var h Hits
	buckets, bucketOf := u.buckets()
	found := map[hit]int{}
	var units []string
	lines := 0
	for line, err := range translations {
		if err != nil {
			return Hits{}, err
		}
		if lines++; lines > len(u.Sentences) || len(u.Sentences[lines-1]) == 0 {
			continue
		}
		units = unitsOf(units, line)
		for word, valid := range u.Sentences[lines-1] {
			t, isHit := u.Words[word].findIn(units)
			if isHit {
				found[hit{word, t}]++
			}
			h.add(valid, isHit)
			if i, ok := bucketOf[word]; ok {
				buckets[i].add(valid, isHit)
			}
		}
	}
	if lines != len(u.Sentences) {
		return Hits{}, fault.Input("there are %d lines of translations for %d test sentences", lines, len(u.Sentences))
	}
	h.Buckets, h.Kinds = buckets, u.sort(found, h.Hits, lexicon)
	return h, nil
}

// buckets ranks the words that have a valid hit somewhere, and returns the index of each one's bucket.
func (u *Unseen) buckets() (buckets []Bucket, bucketOf map[string]int) {
	if !u.Counted {
		return nil, nil
	}
	bucketOf = map[string]int{}
	for _, sentence := range u.Sentences {
		for word, valid := range sentence {
			if valid {
				bucketOf[word] = 0
			}
		}
	}
	words := slices.SortedFunc(maps.Keys(bucketOf), func(a, b string) int { return cmp.Compare(u.Words[a].Frequency, u.Words[b].Frequency) })
	var absent, percentile int
	for rank, word := range words {
		frequency := u.Words[word].Frequency
		if frequency == 0 {
			absent++
		} else if rank == 0 || frequency > u.Words[words[rank-1]].Frequency {
			percentile = (bucketCount*(rank-absent)/(len(words)-absent) + 1) * 100 / bucketCount
		}
		if rank == 0 || percentile > buckets[len(buckets)-1].Percentile {
			buckets = append(buckets, Bucket{Percentile: percentile, MinFrequency: frequency})
		}
		last := &buckets[len(buckets)-1]
		last.MaxFrequency, last.Words, bucketOf[word] = frequency, last.Words+1, len(buckets)-1
	}
	return buckets, bucketOf
}

type hit struct {
	word string
	Translation
}

func (u *Unseen) sort(found map[hit]int, total int, lexicon [][2]string) (kinds Kinds) {
	listed := map[[2]string]bool{}
	for _, pair := range lexicon {
		if u.Has(pair[0]) {
			listed[foldPair(pair)] = true
		}
	}
	for _, h := range slices.SortedFunc(maps.Keys(found), func(a, b hit) int {
		return cmp.Or(cmp.Compare(found[b], found[a]), cmp.Compare(a.word, b.word), cmp.Compare(a.Text, b.Text))
	}) {
		pair, kind := [2]string{h.word, h.Text}, &kinds.Other
		switch {
		case h.word == h.Text:
			kind = &kinds.SameSpelling
		case listed[pair]:
			kind = &kinds.InLexicon
		case h.SharesSubword:
			kind = &kinds.SharedSubwords
		}
		kind.Hits += found[h]
		kind.Percent = percent(kind.Hits, total)
		if len(kind.Examples) < maxExamples {
			kind.Examples = append(kind.Examples, pair)
		}
	}
	return kinds
}

func foldPair(pair [2]string) [2]string { return [2]string{token.Fold(pair[0]), token.Fold(pair[1])} }
