package analysis

import "maps"

// LexiconOverlap sorts pairs of words by which of two lexicons hold them (table 10).
type LexiconOverlap struct {
	OnlyFirst  Share `json:"only_first"`
	OnlySecond Share `json:"only_second"`
	Both       Share `json:"both"`
	Neither    Share `json:"neither"`
}

// CompareLexicons sorts the distinct, case-folded pairs of reference or, if that is nil, those of either lexicon.
func CompareLexicons(first, second, reference [][2]string) LexiconOverlap {
	a, b, all := pairSet(first), pairSet(second), pairSet(reference)
	if reference == nil {
		maps.Copy(all, a)
		maps.Copy(all, b)
	}
	counts := map[[2]bool]int64{}
	for pair := range all {
		counts[[2]bool{a[pair], b[pair]}]++
	}
	in := func(first, second bool) Share { return share(counts[[2]bool{first, second}], int64(len(all))) }
	return LexiconOverlap{in(true, false), in(false, true), in(true, true), in(false, false)}
}

func pairSet(lexicon [][2]string) map[[2]string]bool {
	set := make(map[[2]string]bool, len(lexicon))
	for _, pair := range lexicon {
		set[foldPair(pair)] = true
	}
	return set
}
