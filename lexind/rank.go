package lexind

import (
	"context"
	"errors"
	"iter"
	"math/rand/v2"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/lexind/internal/clues"
	"github.com/godali/godali/lexind/vectors"
	"github.com/godali/godali/native"
)

// Evidence is what [Rank] draws on. Words are case-folded, as packages embed and align give them.
type Evidence struct {
	Source, Target *vectors.Vectors
	// Links are the words that an aligner joined, each scored by how often; see [LinksOf].
	Links Lexicon
	// Texts are each domain's monolingual source and target lines. Either may be nil.
	Texts      [][2]iter.Seq2[string, error]
	RandomSeed uint64
}

const (
	rankingRounds = 3
	// surePair is the confidence from which a pair helps to map the spaces.
	surePair = 0.4
)

// Rank induces godali's default lexicon. It keeps what the aligner knows, and ranks candidates for the other words
// by their vectors, spelling, frequencies, relatives, other forms, contexts and sentences, with a network that it
// trains on aligned words held out from all that. Each round starts from what the last one believed, in both directions.
//
// A score is a confidence from 0 to 1. Every word of either language has its best translation in the lexicon.
func Rank(ctx context.Context, dev *native.Device, e Evidence) (Lexicon, error) {
	if err := checkMappable(e.Source, e.Target); err != nil {
		return nil, err
	}
	if len(e.Links) == 0 {
		return nil, fault.Input("ranking needs aligned words")
	}
	r := ranking{spaces: [2]space{spaceOf(e.Source), spaceOf(e.Target)}}
	if err := r.read(ctx, e); err != nil {
		return nil, err
	}
	err := run(ctx, dev, func(s *session) (err error) {
		if r.mapper, err = s.newMapper(r.spaces[0], r.spaces[1], e.RandomSeed); err != nil {
			return err
		}
		r.holdOut()
		r.findLookalikes()
		task := progress.Start(ctx, "ranking translations", rankingRounds, "rounds")
		defer task.Done()
		var done int64
		if s.load("ranking", r.state(&done)) {
			progress.Logf(ctx, "resuming after round %d", done)
			task.Resume(done)
		}
		for done < rankingRounds && s.err() == nil {
			done++
			if err = r.round(done == rankingRounds); err != nil {
				break
			}
			s.keep("ranking", r.state(&done))
			task.Add(1)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	lexicon := r.lexicon()
	progress.Logf(ctx, "lexicon: %d pairs, from %d source and %d target words", len(lexicon), len(r.text[0].Words), len(r.text[1].Words))
	return lexicon, nil
}

// A ranking is the state of Rank. Each pair has the source language first. A language's ids are those of its
// space, followed by the words that are linked but have no vector.
type ranking struct {
	mapper
	spaces     [2]space
	text       [2]*clues.Language
	links      [2]clues.Beliefs // weighted by counts
	held       [2][]bool        // words whose links are kept back, to learn from
	lookalikes [2]lists
	ranked     [2]clues.Beliefs // by the network alone, in the last round
}

func (r *ranking) read(ctx context.Context, e Evidence) (err error) {
	random := rand.New(rand.NewPCG(e.RandomSeed, 1))
	for side, sp := range r.spaces {
		words, seen := make([]string, len(sp.rows)), map[string]bool{}
		for id := range words {
			words[id], seen[sp.word(id)] = sp.word(id), true
		}
		for _, link := range e.Links {
			if word := [...]string{link.Source, link.Target}[side]; !seen[word] {
				words, seen[word] = append(words, word), true
			}
		}
		texts := make([]iter.Seq2[string, error], len(e.Texts))
		for i := range texts {
			texts[i] = e.Texts[i][side]
		}
		if r.text[side], err = clues.Read(ctx, words, texts, random); err != nil {
			return err
		}
		r.links[side], r.ranked[side], r.held[side] = make(clues.Beliefs, len(words)), make(clues.Beliefs, len(words)), make([]bool, len(words))
	}
	for _, link := range e.Links {
		s, _ := r.text[0].ID(link.Source)
		t, _ := r.text[1].ID(link.Target)
		if link.Score > 0 && clues.IsWord(link.Source) == clues.IsWord(link.Target) {
			r.links[0][s], r.links[1][t] = addWeight(r.links[0][s], t, link.Score), addWeight(r.links[1][t], s, link.Score)
		}
	}
	return nil
}

// findLookalikes gives each word those of the other language that are spelled most like it.
func (r *ranking) findLookalikes() {
	defer r.scope()()
	var parties [2]party
	for side, sp := range r.spaces {
		n := len(sp.rows)
		r.lookalikes[side] = emptyLists(1, n, min(4, len(r.spaces[1-side].rows)))
		parties[side] = party{vectors: r.unit(r.put(n, clues.SketchDim, r.text[side].Sketches(n))), lists: r.lookalikes[side]}
	}
	r.search("", parties[0], parties[1])
}

// round gathers the clues anew from what is believed, and ranks candidates by them. Before the last round,
// only the words that can be of use to the next are ranked.
func (r *ranking) round(last bool) error {
	defer r.scope()()
	beliefs := [2]clues.Beliefs{r.believe(0, false), r.believe(1, false)}
	sure := r.surePairs(beliefs)
	if len(sure) == 0 {
		return errors.New("no two words were aligned often enough to map the vectors: give more parallel text")
	}
	sourceW, targetW := r.whitened(sure)
	var near [2]language
	near[0], near[1] = r.languages(r.apply(sourceW, r.x), r.apply(targetW, r.y), DefaultK)
	mapped := [2][]float32{r.get(near[0].vectors), r.get(near[1].vectors)}
	gaps := clues.FindGaps(r.ctx, r.threads, r.text, beliefs)
	for side := range 2 {
		text := r.text[side]
		wanted := func(word int) bool {
			return clues.IsWord(text.Words[word]) && (last || r.held[side][word] || text.InDomain(int32(word)) >= 2)
		}
		d := direction{
			ranking: r, side: side, beliefs: beliefs, near: near, mapped: mapped,
			nearest:   r.best(near[side], near[1-side], vectorCandidates, wanted),
			witnesses: clues.NewWitnesses(r.threads, r.text, side, beliefs[side], gaps),
		}
		if r.err() != nil {
			return nil
		}
		d.rank(wanted)
	}
	return nil
}

// surePairs are the words with vectors that are each other's likeliest translation, and likely enough.
func (r *ranking) surePairs(beliefs [2]clues.Beliefs) (pairs []match) {
	for s, guesses := range beliefs[0][:r.x.Rows()] {
		if len(guesses) == 0 || int(guesses[0].Word) >= r.y.Rows() {
			continue
		}
		back := beliefs[1][guesses[0].Word]
		if len(back) > 0 && int(back[0].Word) == s && confidence(guesses[0].Weight, back[0].Weight) >= surePair {
			pairs = append(pairs, match{source: int32(s), target: guesses[0].Word})
		}
	}
	return pairs
}
