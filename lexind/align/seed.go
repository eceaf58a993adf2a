package align

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/token"
)

// A WordPair is a case-folded word and its translation.
type WordPair struct {
	Source, Target string
	Count          int64
}

// LinkedWords counts the symmetrised links between each two words. The commonest pairs come first.
func (a *Alignment) LinkedWords() []WordPair {
	counts := map[key]int64{}
	for pair, links := range a.links {
		sources, targets := a.text.source.Sentence(pair), a.text.target.Sentence(pair)
		for _, l := range links {
			counts[keyOf(sources[l.source], targets[l.target])]++
		}
	}
	var pairs []WordPair
	for _, k := range slices.Sorted(maps.Keys(counts)) {
		s, t := k.split()
		pairs = append(pairs, WordPair{a.text.source.Words[s], a.text.target.Words[t], counts[k]})
	}
	slices.SortStableFunc(pairs, func(x, y WordPair) int { return cmp.Compare(y.Count, x.Count) })
	return pairs
}

// SeedLexicon is Algorithm 1 of Hu et al. (2019). It takes the pairs of words that either
// direction links, less those that join punctuation to anything but itself, and goes through
// them from the most frequent down, keeping each pair whose words are both still free.
// A count is that of the sentence pairs that hold both words.
func (a *Alignment) SeedLexicon(ctx context.Context) ([]WordPair, error) {
	candidates, err := a.byFrequency(ctx)
	if err != nil {
		return nil, err
	}
	var seed []WordPair
	sources, targets := a.text.source.Words, a.text.target.Words
	sourceUsed, targetUsed := make([]bool, len(sources)), make([]bool, len(targets))
	for _, c := range candidates {
		s, t := c.key.split()
		strayPunctuation := sources[s] != targets[t] && (token.IsPunct(sources[s]) || token.IsPunct(targets[t]))
		if !strayPunctuation && !sourceUsed[s] && !targetUsed[t] {
			seed = append(seed, WordPair{sources[s], targets[t], c.together})
			sourceUsed[s], targetUsed[t] = true, true
		}
	}
	return seed, nil
}

type candidate struct {
	key      key
	together int64
	links    float32
}

// byFrequency orders the linked pairs of words by how many sentence pairs hold both words,
// then by how often they are linked, then by where the words first occur.
func (a *Alignment) byFrequency(ctx context.Context) ([]candidate, error) {
	task := progress.Start(ctx, "counting word pairs", int64(a.Len()), "pairs")
	defer task.Done()
	together, err := a.text.count(ctx, a.threads, task, func(counts *tally) func(int) {
		var sources, targets []int32
		return func(pair int) {
			sources, targets = distinct(sources, a.text.source.Sentence(pair)), distinct(targets, a.text.target.Sentence(pair))
			for _, s := range sources {
				for _, t := range targets {
					if a.linked[s].find(t).count > 0 {
						counts.add(keyOf(s, t), 1)
					}
				}
			}
		}
	})
	if err != nil {
		return nil, err
	}
	var candidates []candidate
	for k, count := range together.all() {
		s, t := k.split()
		candidates = append(candidates, candidate{k, count, a.linked[s].find(t).count})
	}
	slices.SortFunc(candidates, func(x, y candidate) int {
		return cmp.Or(cmp.Compare(y.together, x.together), cmp.Compare(y.links, x.links), cmp.Compare(x.key, y.key))
	})
	return candidates, nil
}

// distinct returns each of ids once, in buffer's memory.
func distinct(buffer, ids []int32) []int32 {
	buffer = append(buffer[:0], ids...)
	slices.Sort(buffer)
	return slices.Compact(buffer)
}
