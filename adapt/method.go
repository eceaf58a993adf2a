package adapt

import (
	"slices"
	"strings"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

// The parts of a method's name, which "+" joins.
const (
	unadapted = "unadapted"

	copying    = "copy" // Currey et al. (2017)
	dali       = "dali"
	daliS      = "dali-s" // Hu et al. (2019)
	daliU      = "dali-u"
	daliOracle = "dali-oracle"
	bt         = "bt" // Sennrich et al. (2016)
	taggedBT   = "tagged-bt"
	iteratedBT = "iterated-bt"
	phraseBT   = "phrase-bt"

	fineTuning    = "fine-tune" // Chu et al. (2017)
	mixed         = "mixed"
	multiDomain   = "multi-domain"
	multiUntagged = "multi-domain-untagged"
	inDomainOnly  = "in-domain"
)

var (
	lexiconParts = []string{dali, daliS, daliU, daliOracle}
	reverseParts = []string{bt, taggedBT, iteratedBT}                 // need a reverse model of the preset's kind, or a given one
	scratchParts = []string{multiDomain, multiUntagged, inDomainOnly} // train from nothing, in place of a base model
	tuningParts  = []string{fineTuning, mixed}
	allParts     = slices.Concat([]string{unadapted, copying}, lexiconParts, reverseParts, []string{phraseBT}, tuningParts, scratchParts)
	// A method has at most one part of each of these groups.
	rivalParts = [][]string{lexiconParts, scratchParts, tuningParts, {bt, taggedBT}, {bt, iteratedBT}}
)

// A method is the set of its parts.
type method []string

func parseMethod(name string) (method, error) {
	m := method(strings.Split(name, "+"))
	for i, part := range m {
		if !slices.Contains(allParts, part) {
			return nil, fault.Input("unknown method %q: use %s, or several joined by +", part, strings.Join(allParts, ", "))
		}
		for _, earlier := range m[:i] {
			rivals := func(group []string) bool { return slices.Contains(group, part) && slices.Contains(group, earlier) }
			if part == earlier || m.has(unadapted) || slices.ContainsFunc(rivalParts, rivals) {
				return nil, fault.Input("method %s cannot be joined with %s", earlier, part)
			}
		}
	}
	return m, nil
}

// part returns the one of the given parts that m has, or "".
func (m method) part(parts ...string) string {
	for _, part := range m {
		if slices.Contains(parts, part) {
			return part
		}
	}
	return ""
}

func (m method) has(parts ...string) bool { return m.part(parts...) != "" }

// lexicon names the lexicon that m needs, or is "". Two parts adapt their reverse model with one.
func (m method) lexicon() string {
	if !m.has(lexiconParts...) && m.has(iteratedBT, phraseBT) {
		return dali
	}
	return m.part(lexiconParts...)
}

func (m method) makesPseudoPairs() bool {
	return m.has(copying, phraseBT) || m.has(lexiconParts...) || m.has(reverseParts...)
}

func (m method) fineTunes() bool { return m.makesPseudoPairs() || m.has(tuningParts...) }

func (m method) needsPairs() bool {
	return m.has(daliOracle) || m.has(tuningParts...) || m.has(scratchParts...)
}

// defaultMethod is the best method that the inputs allow, of those that cost at most twice as much as dali.
func (o Options) defaultMethod() string {
	mono, _ := corpus.MonoFiles(o.Mono, o.Langs) // checkFiles reports what is wrong
	canUsePhrases := o.Train != "" && mono[0] != "" && mono[1] != ""
	switch {
	case o.Until != "":
		return dali
	case len(o.InDomain) > 0 && canUsePhrases && (o.MixRatio > 0 || isImported(o.Base)):
		// mixed has no ratio, and its tags would keep an imported model from going back to Hugging Face.
		return phraseBT + "+" + fineTuning
	case len(o.InDomain) > 0 && canUsePhrases:
		return phraseBT + "+" + mixed
	case len(o.InDomain) > 0:
		return fineTuning
	case canUsePhrases:
		return phraseBT
	}
	return dali
}

func isImported(model string) bool {
	if model == "" {
		return false
	}
	config, err := gonmt.ReadConfig(model) // configure reports what is wrong
	return err == nil && config.Imported()
}
