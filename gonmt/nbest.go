package gonmt

import (
	"cmp"
	"slices"
	"strings"
)

// A Translation is one entry of a line's n-best list.
type Translation struct {
	Text string `json:"text"`
	// Score ranks the list: LogProbability / Tokens^LengthPenalty, or for a line that was split the mean of its parts' scores.
	Score          float64 `json:"score"`
	LogProbability float64 `json:"log_probability"` // natural
	Tokens         int     `json:"tokens"`          // subwords, with the end of each sentence
}

func (m *Model) text(ids []int32) string {
	return strings.TrimSpace(m.subwords.decode(targetSide, ids))
}

// distinct keeps the first n results that differ in their text, not only in their subwords.
func (m *Model) distinct(results []result, n int) []result {
	if n == 1 {
		return results[:1]
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(results, func(r result) bool {
		text := m.text(r.ids)
		drop := seen[text] || len(seen) == n
		if !drop {
			seen[text] = true
		}
		return drop
	})
}

// join gives the n best ways to string together a result of each part. No parts give one empty translation.
func (m *Model) join(parts [][]result, n int) []Translation {
	type path struct {
		before *path
		last   *result
		score  float64
	}
	paths := []path{{}}
	for _, results := range parts {
		var longer []path
		for i := range paths {
			for j := 0; j < len(results) && (i+1)*(j+1) <= n; j++ { // that many others are at least as good
				longer = append(longer, path{&paths[i], &results[j], paths[i].score + results[j].score})
			}
		}
		slices.SortStableFunc(longer, func(a, b path) int { return cmp.Compare(b.score, a.score) })
		paths = longer[:min(n, len(longer))]
	}
	translations := make([]Translation, len(paths))
	for i, whole := range paths {
		t := Translation{Score: whole.score / float64(max(len(parts), 1))}
		var ids [][]int32
		for p := &whole; p.last != nil; p = p.before {
			ids = append(ids, p.last.ids)
			t.LogProbability, t.Tokens = t.LogProbability+p.last.logProbability, t.Tokens+len(p.last.ids)
		}
		slices.Reverse(ids)
		t.Text = m.text(slices.Concat(ids...)) // a sentence starts with its space, which is dropped only from the first
		translations[i] = t
	}
	return translations
}
