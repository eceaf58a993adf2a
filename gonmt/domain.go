package gonmt

import (
	"cmp"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
)

// A domain's tag (Chu et al. 2017) is a row of the source embeddings past those of the subwords. No text
// encodes to it and it has no logit, so it is neither read from a sentence nor written into one.
// It does not count towards a sentence's length.

// CheckDomain reports, as bad input, a name that a domain cannot have.
func CheckDomain(name string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' }) {
		return fault.Input("%q cannot name a domain: use letters, digits, - and _", name)
	}
	return nil
}

// tag gives the ids that start a source sentence of the domain: one, or none for "".
func (c Config) tag(domain string) ([]int32, error) {
	switch at := slices.Index(c.Domains, domain); {
	case domain == "":
		return nil, nil
	case len(c.Domains) == 0:
		return nil, fault.Input("the model has no domain tags, so none for %q", domain)
	case at < 0:
		return nil, fault.Input("the model has no tag for the domain %q, only for %s", domain, strings.Join(c.Domains, ", "))
	default:
		return []int32{int32(c.vocabularies()[sourceSide] + at)}, nil
	}
}

func tagName(domain string) string { return "<2" + domain + ">" }

// tagRoom is the most that a tag adds to a source sentence.
func (c Config) tagRoom() int { return min(len(c.Domains), 1) }

func (c Config) checkDomains() error {
	for i, name := range c.Domains {
		if err := CheckDomain(name); err != nil {
			return err
		}
		if slices.Contains(c.Domains[:i], name) {
			return fault.Input("the domain %q is listed twice", name)
		}
	}
	_, err := c.tag(c.Domain)
	return err
}

// tags gives each member's tag for a domain, or for "" that of its own default. In an ensemble
// that has tagged members, the others read the sentence as it is.
func (m *Model) tags(domain string) (tags [][]int32, err error) {
	tagged := slices.ContainsFunc(m.configs, func(c Config) bool { return len(c.Domains) > 0 })
	tags = make([][]int32, len(m.configs))
	for i, c := range m.configs {
		if tagged && len(c.Domains) == 0 {
			continue
		}
		if tags[i], err = c.tag(cmp.Or(domain, c.Domain)); err != nil {
			return nil, err
		}
	}
	return tags, nil
}

// withDomains adds the tags of the training corpora that c lacks, and takes the options' default.
func (c Config) withDomains(o TrainOptions) Config {
	for _, corpus := range o.Mix {
		if corpus.Domain != "" && !slices.Contains(c.Domains, corpus.Domain) {
			c.Domains = append(slices.Clip(c.Domains), corpus.Domain)
		}
	}
	c.Domain = o.Domain
	return c
}

// grown returns the model as c describes it, which may have more tags. A new row is
// drawn with the mean and spread that each column has among the subwords.
func (f *folder) grown(c Config, seed uint64) *folder {
	grown := newFolder(c, f.subwords)
	if grown.weights = f.weights; f.weights == nil || len(c.Domains) == len(f.Domains) {
		return grown
	}
	grown.weights = make([]float32, grown.layout.size)
	f.eachShared(grown.layout, grown.weights, func(own, other []float32) { copy(other, own) })

	table, subwords := grown.layout.embeddings[sourceSide], c.vocabularies()[sourceSide]
	mean, square := make([]float64, table.cols), make([]float64, table.cols)
	for id := range subwords {
		for j, w := range table.row(grown.weights, id) {
			mean[j] += float64(w) / float64(subwords)
			square[j] += float64(w) * float64(w) / float64(subwords)
		}
	}
	for id := subwords + len(f.Domains); id < table.rows; id++ {
		random, row := rand.New(rand.NewPCG(seed, math.MaxUint64-uint64(id))), table.row(grown.weights, id)
		for j := range row {
			row[j] = float32(mean[j] + math.Sqrt(max(square[j]-mean[j]*mean[j], 0))*random.NormFloat64())
		}
	}
	return grown
}

// eachShared visits each of f's parameters, with the same weights of a model that may have more tags.
func (f *folder) eachShared(l *layout, weights []float32, visit func(own, other []float32)) {
	others := l.parameters()
	for i, p := range f.layout.parameters() {
		visit(f.weights[p.offset:][:p.size()], weights[others[i].offset:][:p.size()])
	}
}

// SetDomain writes a copy of the model folder from, whose default tag is that of the domain, or none for "".
func SetDomain(from, to, domain string) error {
	c, err := ReadConfig(from)
	if err != nil {
		return err
	}
	c.Domain = domain
	if err := cmp.Or(c.checkDomains(), checkDestination(to)); err != nil {
		return err
	}
	subwords, err := readSubwords(from, c)
	if err != nil {
		return err
	}
	return atomicfile.WriteDir(to, func(tmp string) error {
		for _, name := range c.weightFiles() {
			if err := atomicfile.Copy(filepath.Join(tmp, name), filepath.Join(from, name)); err != nil {
				return err
			}
		}
		return errors.Join(subwords.save(tmp), atomicfile.WriteJSON(filepath.Join(tmp, configFile), c))
	}, modelFiles()...)
}
