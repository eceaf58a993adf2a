package analysis

// LexiconOverlap sorts pairs of words by which of two lexicons hold them (table 10).
type LexiconOverlap struct {
	OnlyFirst  Share `json:"only_first"`
	OnlySecond Share `json:"only_second"`
	Both       Share `json:"both"`
	Neither    Share `json:"neither"`
}

// CompareLexicons sorts the distinct, case-folded pairs of reference or, if that is nil, those of either lexicon.
func CompareLexicons(first, second, reference [][2]string) LexiconOverlap {
	const inFirst, inSecond, inReference = 1, 2, 4
	holders := make(map[[2]string]uint8, len(first)+len(second))
	for i, lexicon := range [][][2]string{first, second, reference} {
		for _, pair := range lexicon {
			holders[foldPair(pair)] |= 1 << i
		}
	}
	var counts [inReference]int64
	var all int64
	for _, held := range holders {
		if reference == nil || held&inReference != 0 {
			counts[held&^inReference]++
			all++
		}
	}
	return LexiconOverlap{share(counts[inFirst], all), share(counts[inSecond], all), share(counts[inFirst|inSecond], all), share(counts[0], all)}
}
