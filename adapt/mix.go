package adapt

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/seq"
)

const (
	// A corpus is read for only this many passes' worth of pairs, as fine-tuning makes no more.
	poolPasses = 8
	// maxRepeats bounds how often a pass shows one pair.
	maxRepeats = 1000
)

// A mix is what a model is trained on. It is part of a stage's key.
type mix struct {
	Pseudo  []pseudoCorpus
	Domains []domain
	General *parallel // or nil
	// Ratio is the general pairs for each other pair. If it is 0, every corpus has an equal share.
	Ratio float64
	// Tag marks the pseudo pairs, and the other corpora then have their own. "" leaves only back-translations marked.
	Tag  string
	Seed uint64
}

// A part is one corpus of a mix.
type part struct {
	name, tag string
	pairs     corpus.Pairs
	size      int64
}

// deal returns the corpus that shows n pairs of p in each pass: a new sample each time, or repeats if p has fewer.
func (p part) deal(n int64, seed uint64) gonmt.Corpus {
	pool := min(p.size, poolPasses*n)
	return gonmt.Corpus{
		Name: p.name, Domain: p.tag,
		Pairs: randomSample(p.pairs, pool, p.size, seed), Weight: min(float64(n)/float64(pool), maxRepeats),
	}
}

// mixOneToOne is the fine-tuning corpus of Hu et al. (2019), sections 2.2 and 3.6: the pseudo corpora, any true pairs, and
// ratio times as many general pairs as those have together. A smaller general corpus is used whole.
func mixOneToOne(pseudo, actual []part, general *part, ratio float64, seed uint64) (corpora []gonmt.Corpus) {
	var own int64
	for _, p := range pseudo { // they differ in size where back-translation covered only what the budget can use
		n := slices.MinFunc(pseudo, bySize).size
		corpora, own = append(corpora, p.deal(n, seed)), own+n
	}
	for _, p := range actual {
		corpora, own = append(corpora, p.deal(p.size, seed)), own+p.size
	}
	if general != nil {
		corpora = append(corpora, general.deal(min(int64(math.Ceil(ratio*float64(own))), general.size), seed))
	}
	return corpora
}

// oversample is the multi-domain corpus of Chu et al. (2017), section 3: each part shows n pairs a pass.
func oversample(parts []part, n int64, seed uint64) (corpora []gonmt.Corpus) {
	for _, p := range parts {
		corpora = append(corpora, p.deal(n, seed))
	}
	return corpora
}

func bySize(a, b part) int { return cmp.Compare(a.size, b.size) }

func (m mix) tagOf(name string) string {
	if m.Tag == "" {
		return ""
	}
	return name
}

// corpora fills in what o trains and validates on. Without true pairs it validates on held-out pseudo pairs.
func (m mix) corpora(ctx context.Context, langs [2]string, o *gonmt.TrainOptions) (err error) {
	partOf := func(name string, p *parallel) part {
		return part{name, m.tagOf(name), seq.Filter(p.read(ctx, langs), isFilled), p.filled}
	}
	var pseudo, actual []part
	var general *part
	for _, d := range m.Domains {
		if actual = append(actual, partOf(d.Name, d.Train)); d.Dev != nil {
			o.DevMix = append(o.DevMix, gonmt.Corpus{Name: d.Name + " dev", Domain: m.tagOf(d.Name), Pairs: d.Dev.read(ctx, langs)})
		}
	}
	if m.General != nil {
		p := partOf(generalTag, m.General)
		general = &p
	}
	var held heldOut
	for i, c := range m.Pseudo {
		all := seq.Filter(corpus.ReadPairs(ctx, corpus.Options{}, c.prefix(), langs), isFilled)
		if i == 0 && o.DevMix == nil {
			if held, err = holdOut(all, 40, 500/len(m.Pseudo)); err != nil {
				return err
			}
		}
		p, spared := part{name: c.name, tag: cmp.Or(c.Tag, m.Tag), pairs: seq.Filter(all, held.lacks)}, false
		for pair, err := range all {
			if err != nil {
				return err
			}
			if held.has(pair) {
				spared = true
			} else {
				p.size++
			}
		}
		if spared {
			o.DevMix = append(o.DevMix, gonmt.Corpus{Name: "held-out " + p.name, Domain: p.tag, Pairs: seq.Filter(all, held.has)})
		}
		if p.size > 0 {
			pseudo = append(pseudo, p)
		}
	}

	if m.Ratio > 0 {
		o.Mix = mixOneToOne(pseudo, actual, general, m.Ratio, m.Seed)
		return nil
	}
	parts, n := slices.Concat(actual, pseudo), slices.MaxFunc(actual, bySize).size
	if general != nil { // it does not count as the largest, which keeps the passes over a small domain few
		parts = append(parts, *general)
	}
	o.Mix = oversample(parts, n, m.Seed)
	return nil
}
