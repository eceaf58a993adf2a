package phrase

import "math"

// The features of a translation. Its score is their weighted sum.
const (
	forwardPhrase   = iota // ln P(target phrase | source phrase)
	backwardPhrase         // ln P(source phrase | target phrase)
	forwardLexical         // the first of those, word by word
	backwardLexical        // the second, word by word
	languageModel          // ln P(target)
	wordCount
	phraseCount
	unknownCount // source words that the table does not translate
	distortion   // minus the source words jumped over
	orderBefore  // ln P(orientation | phrase pair), towards the phrase before: a feature for each orientation
	orderAfter   = orderBefore + int(orientations)
	features     = orderAfter + int(orientations)
)

var featureNames = [features]string{
	"forward_phrase", "backward_phrase", "forward_lexical", "backward_lexical", "language_model", "words", "phrases", "unknown_words",
	"distortion", "monotone_before", "swap_before", "discontinuous_before", "monotone_after", "swap_after", "discontinuous_after",
}

// A vector has a value, or a weight, for each feature.
type vector [features]float32

// defaultWeights start tuning, and serve a model that has no dev set. They are about the mean of those tuned on four corpora.
var defaultWeights = vector{4, 6, 3, 3, 8.5, 17, 7, -16, 6, 6.5, 1, 6, 7, 4.5, 1}.normalised()

func (v *vector) dot(w *vector) (sum float64) {
	for i, x := range v {
		sum += float64(x) * float64(w[i])
	}
	return sum
}

// normalised scales v so that its magnitudes sum to 1, which changes no ranking.
func (v vector) normalised() vector {
	var sum float64
	for _, x := range v {
		sum += math.Abs(float64(x))
	}
	for i := range v {
		v[i] /= float32(sum)
	}
	return v
}

// orient is the orientation of a phrase to the one translated just before it. The first follows an empty span at 0.
func orient(previous, next span) orientation {
	switch {
	case next.start == previous.end:
		return monotone
	case next.end == previous.start:
		return swap
	}
	return discontinuous
}

func jump(previous, next span) int32 { return max(next.start-previous.end, previous.end-next.start) }

// measure gives the features of a whole translation of that many words.
func measure(steps []step, words int32) (v vector) {
	previous := &option{}
	for _, s := range steps {
		for i, score := range s.scores {
			v[i] -= float32(score) * scoreStep
		}
		v[languageModel] += s.language
		v[wordCount] += float32(len(s.ids))
		v[phraseCount]++
		if s.own != nil {
			v[unknownCount]++
		}
		o := orient(previous.span, s.span)
		v[distortion] -= float32(jump(previous.span, s.span))
		v[orderBefore+int(o)] -= float32(s.order[0][o]) * orderStep
		v[orderAfter+int(o)] -= float32(previous.order[1][o]) * orderStep
		previous = s.option
	}
	o := orient(previous.span, span{words, words + 1})
	v[orderAfter+int(o)] -= float32(previous.order[1][o]) * orderStep
	return v
}
