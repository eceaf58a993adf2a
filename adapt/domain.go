package adapt

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/seq"
)

// The tags that a user does not choose.
const (
	generalTag = "general"
	backTag    = "bt"
	unnamedTag = "domain"
)

// A domain holds true sentence pairs under the name that is their tag.
type domain struct {
	Name       string
	Train, Dev *parallel // Dev is nil if there are too few pairs to spare any
	all        *parallel // as given: before any were held out or cut
}

type domainSpec struct{ name, train, dev string }

// cutName splits "[NAME=]CORPUS". What cannot be a tag, such as a folder, is part of the path.
func cutName(spec string) (name, corpus string) {
	if name, corpus, ok := strings.Cut(spec, "="); ok && name != "" && gonmt.CheckDomain(name) == nil {
		return name, corpus
	}
	return "", spec
}

// domainSpecs pairs each of InDomain with its dev corpus.
func (o Options) domainSpecs() (specs []domainSpec, err error) {
	find := func(name string) int {
		return slices.IndexFunc(specs, func(d domainSpec) bool { return d.name == name })
	}
	for _, spec := range o.InDomain {
		name, train := cutName(spec)
		switch name = cmp.Or(name, unnamedTag); {
		case name == generalTag || name == backTag:
			return nil, fault.Input("--in-domain %s: the tags %s and %s are taken", spec, generalTag, backTag)
		case find(name) >= 0:
			return nil, fault.Input("--in-domain %s: give each domain a name of its own, as in NAME=CORPUS", spec)
		case train == "":
			return nil, fault.Input("--in-domain %q names no corpus", spec)
		}
		specs = append(specs, domainSpec{name: name, train: train})
	}
	for _, spec := range o.InDomainDev {
		name, dev := cutName(spec)
		i := 0
		if name != "" {
			i = find(name)
		}
		if i < 0 || i >= len(specs) || specs[i].dev != "" || dev == "" {
			return nil, fault.Input("--in-domain-dev %s: each --in-domain takes at most one corpus, under the same name", spec)
		}
		specs[i].dev = dev
	}
	return specs, nil
}

// domain reads a domain's pairs, of which it keeps size for training unless that is 0.
func (s *spooler) domain(ctx context.Context, spec domainSpec, size int) (d domain, err error) {
	if d.all, err = s.parallel(ctx, spec.train); err != nil {
		return d, err
	}
	d.Name = spec.name
	if d.Train, err = s.sample(ctx, d.all, size); err != nil {
		return d, err
	}
	if spec.dev != "" {
		d.Dev, err = s.parallel(ctx, spec.dev)
		return d, err
	}
	pairs := seq.Filter(d.Train.read(ctx, s.langs), isFilled)
	held, err := holdOut(pairs, 10, 1000)
	if err != nil || held == 0 {
		return d, err
	}
	if d.Dev, err = s.spool(spec.train, seq.Filter(pairs, held.has)); err != nil {
		return d, err
	}
	progress.Logf(ctx, "%s: %d pairs are held out to pick weights", spec.train, d.Dev.filled)
	d.Train, err = s.spool(spec.train, seq.Filter(pairs, held.lacks))
	return d, err
}
