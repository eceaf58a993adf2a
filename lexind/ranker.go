package lexind

import (
	"math"
	"slices"

	"github.com/godali/godali/internal/parallel"
	"github.com/godali/godali/lexind/internal/clues"
	"github.com/godali/godali/native"
)

const (
	vectorCandidates = 24 // of a word, by CSLS; other clues add more
	maxCandidates    = 56
	ownClues         = 8
	clueCount        = ownClues + clues.Count

	lessonWords = 32   // in a step of training
	rankedWords = 1024 // at a time
	// leastLessons is how many held-out words it takes to train the network. With fewer, CSLS alone ranks.
	leastLessons = 50

	rankerHidden = 48
	rankerPasses = 8
	rankerRate   = 0.005
	rankerDecay  = 0.05
)

// A direction ranks the translations of one side's words.
type direction struct {
	*ranking
	side      int
	beliefs   [2]clues.Beliefs
	near      [2]language
	mapped    [2][]float32
	nearest   lists
	witnesses []*clues.Witness // one for each thread
}

// A question is a word, its candidates, and a row of clues for each.
type question struct {
	word       int32
	candidates []int32
	clues      []float32
}

// ask fills in q for its word.
func (d *direction) ask(q *question, witness *clues.Witness) {
	s, from, to := q.word, d.text[d.side], d.text[1-d.side]
	q.candidates, q.clues = q.candidates[:0], q.clues[:0]
	add := func(words ...int32) {
		for _, t := range words {
			if len(q.candidates) < maxCandidates && int(t) < d.near[1-d.side].words() && clues.IsWord(to.Words[t]) && !slices.Contains(q.candidates, t) {
				q.candidates = append(q.candidates, t)
			}
		}
	}
	scores, nearest := d.nearest.of(int(s))
	add(nearest...)
	if same, found := to.ID(from.Words[s]); found {
		add(same)
	}
	_, lookalikes := d.lookalikes[d.side].of(int(s))
	add(lookalikes...)
	add(witness.Suggest(s)...)
	dim := d.x.Cols()
	x := d.mapped[d.side][int(s)*dim:][:dim]
	for _, t := range q.candidates {
		penalty, place := d.near[1-d.side].penalty[t], slices.Index(nearest, t)
		var cosine float32
		if place >= 0 {
			cosine = scores[place] + penalty
		} else {
			place = len(nearest)
			for i, y := range d.mapped[1-d.side][int(t)*dim:][:dim] {
				cosine += x[i] * y
			}
		}
		back := d.beliefs[1-d.side][t]
		var rival float32 // how surely t translates another word
		if at := slices.IndexFunc(back, func(g clues.Guess) bool { return g.Word != s }); at >= 0 {
			rival = back[at].Weight
		}
		closest, _ := d.near[1-d.side].nearest.of(int(t))
		q.clues = append(q.clues,
			10*(cosine-penalty-scores[0]), 10*(cosine-penalty-d.near[d.side].penalty[s]), 4*cosine-2, 8*penalty-2, 10*(cosine-closest[0]),
			2/float32(place+1), 2*rival, 2*float32(math.Sqrt(float64(clues.Of(back, s)))))
		q.clues = witness.Clues(q.clues, t)
	}
}

func (d *direction) askAll(questions []question, words []int32) []question {
	questions = questions[:len(words)]
	parallel.For(d.ctx, d.threads, len(words), func(thread int) func(int) {
		return func(i int) {
			questions[i].word = words[i]
			d.ask(&questions[i], d.witnesses[thread])
		}
	})
	return questions
}

// A ranker turns clues into probabilities.
type ranker struct {
	*session
	network      *perceptron // nil if there was too little to learn from
	input        native.Matrix
	rows, scores []float32
}

// answer returns a probability for each candidate of each question, end to end.
// What a question's leave of 1 is the probability that none is right.
func (r *ranker) answer(questions []question) []float32 {
	r.rows = r.rows[:0]
	for _, q := range questions {
		r.rows = append(r.rows, q.clues...)
	}
	scores := r.scores[:len(r.rows)/clueCount]
	if r.network != nil {
		r.SetFloats(r.input.Top(len(scores)), r.rows)
		r.network.forward(r.session, r.input.Top(len(scores)), scores)
	} else {
		for i := range scores {
			scores[i] = 4 * r.rows[i*clueCount]
		}
	}
	rest := scores
	for _, q := range questions {
		own, most := rest[:len(q.candidates)], float32(0)
		for _, score := range own {
			most = max(most, score)
		}
		sum := math.Exp(float64(-most))
		for i, score := range own {
			own[i] = float32(math.Exp(float64(score - most)))
			sum += float64(own[i])
		}
		for i := range own {
			own[i] /= float32(sum)
		}
		rest = rest[len(own):]
	}
	return scores
}

// learn trains the network to give each candidate its share of the squares of the word's links, in which stray links count little.
func (r *ranker) learn(d *direction, lessons []question) {
	r.network = r.newPerceptron(d.random, r.input.Rows(), clueCount, rankerHidden)
	steps := max(300, rankerPasses*len(lessons)/lessonWords)
	batch := make([]question, lessonWords)
	for step := 0; step < steps && r.err() == nil; step++ {
		for i := range batch {
			batch[i] = lessons[d.random.IntN(len(lessons))]
		}
		gradient, at := r.answer(batch), 0
		for _, q := range batch {
			links := d.links[d.side][q.word]
			var total float32
			for _, g := range links {
				total += g.Weight * g.Weight
			}
			for _, t := range q.candidates {
				n := clues.Of(links, t)
				gradient[at] -= n * n / total
				at++
			}
		}
		r.network.backward(r.session, r.input.Top(at), gradient, native.Matrix{})
		r.network.step(r.session, rankerRate*(1-float64(step)/float64(steps)), 0.9, rankerDecay)
	}
}

// rank trains a network on the held-out words, and ranks the candidates of all that are wanted.
func (d *direction) rank(wanted func(word int) bool) {
	defer d.scope()()
	var words, held []int32
	for word := range d.near[d.side].words() {
		if wanted(word) {
			words = append(words, int32(word))
		}
		if d.held[d.side][word] {
			held = append(held, int32(word))
		}
	}
	r := ranker{session: d.session, input: d.zeros(rankedWords*maxCandidates, clueCount), scores: make([]float32, rankedWords*maxCandidates)}
	lessons := slices.DeleteFunc(d.askAll(make([]question, len(held)), held), func(q question) bool { return len(q.candidates) == 0 })
	if len(lessons) >= leastLessons {
		r.learn(d, lessons)
	}
	questions := make([]question, rankedWords)
	for chunk := range slices.Chunk(words, rankedWords) {
		probabilities := r.answer(d.askAll(questions, chunk))
		if d.err() != nil {
			return
		}
		for _, q := range questions[:len(chunk)] {
			guesses := make([]clues.Guess, len(q.candidates))
			for i, t := range q.candidates {
				guesses[i] = clues.Guess{Word: t, Weight: probabilities[i]}
			}
			d.ranked[d.side][q.word], probabilities = slices.Clone(clues.Best(guesses, guessesKept)), probabilities[len(guesses):]
		}
	}
}
