package adapt

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/tomlfile"
)

const maxCells = 10_000

// A point is a choice of one value for each axis of a grid.
type point struct {
	Options
	Domain string `json:"domain"`
	From   string `json:"from"` // the domain that serves as the out-of-domain corpus
}

// settings maps each key that a grid may have to its field of p: the flags of adapt that hold one value,
// less those that the file's corpora and the command line decide.
func (p *point) settings() map[string]reflect.Value {
	fields := map[string]reflect.Value{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[point]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" && field.Type.Kind() != reflect.Slice && !slices.Contains([]string{"langs", "train", "dev", "mono", "until", "out", "stages"}, name) {
			fields[strings.ReplaceAll(name, "_", "-")] = reflect.ValueOf(p).Elem().FieldByIndex(field.Index)
		}
	}
	return fields
}

// set gives p one of the values of a key.
func (d *design) set(p *point, key tomlfile.Key, value any) error {
	field, ok := p.settings()[key.Name]
	if !ok {
		return key.Errorf("there is no such setting; use %s", strings.Join(slices.Sorted(maps.Keys(p.settings())), ", "))
	}
	text, err := tomlfile.Setting(value)
	if err != nil {
		return key.Errorf("%w", err)
	}
	// Options take "" and 0 for the default, so a file that says them would not be obeyed.
	var want string
	switch field.Kind() {
	case reflect.String:
		_, ok = value.(string)
		ok, want = ok && text != "", "a name in quotes"
		if slices.Contains([]string{"base", "reverse", "lexicon", "glossary"}, key.Name) {
			text = d.path(text)
		}
		field.SetString(text)
	case reflect.Bool:
		_, ok = value.(bool)
		want = "true or false"
		field.SetBool(text == "true")
	case reflect.Uint64:
		n, err := strconv.ParseUint(text, 10, 64)
		ok, want = err == nil, "a whole number"
		field.SetUint(n)
	case reflect.Float64:
		x, _ := strconv.ParseFloat(text, 64)
		ok, want = x > 0 && !math.IsInf(x, 0), "a number above 0"
		field.SetFloat(x)
	default:
		n, err := strconv.ParseInt(text, 10, 64)
		ok, want = err == nil && n > 0, "a whole number above 0"
		field.SetInt(n)
	}
	if !ok {
		return key.Errorf("give %s, not %q", want, fmt.Sprint(value))
	}
	if _, err := parseMethod(text); key.Name == "method" && err != nil {
		return key.Errorf("%w", err)
	}
	if _, known := d.domain(text); !known && (key.Name == "domain" || key.Name == "from" && text != generalTag) {
		return key.Errorf("the file has no [domains.%s]", text)
	}
	return nil
}

// expand returns the points of a grid. Its keys replace the shared ones; an earlier key changes
// more slowly, and the domain fastest.
func (d *design) expand(grid tomlfile.Table) ([]point, error) {
	keys := slices.DeleteFunc(slices.Clone(d.shared), func(shared tomlfile.Key) bool {
		return slices.ContainsFunc(grid, func(own tomlfile.Key) bool { return own.Name == shared.Name })
	})
	keys = append(keys, grid...)
	domains := tomlfile.Key{Name: "domain"}
	if i := slices.IndexFunc(keys, func(k tomlfile.Key) bool { return k.Name == domains.Name }); i >= 0 {
		domains = keys[i]
		keys = slices.Delete(keys, i, i+1)
	} else {
		var all []any
		for _, domain := range d.domains {
			all = append(all, domain.name)
		}
		domains.Value = all
	}
	points := []point{{From: generalTag, Options: Options{Langs: d.langs, Seed: 1}}}
	for _, key := range append(keys, domains) {
		values := key.Items()
		if len(values) == 0 {
			return nil, key.Errorf("the list is empty")
		}
		if len(points)*len(values) > maxCells {
			return nil, fault.Input("%s has over %d cells", d.file, maxCells)
		}
		var next []point
		for _, p := range points {
			for _, value := range values {
				if err := d.set(&p, key, value); err != nil {
					return nil, err
				}
				next = append(next, p)
			}
		}
		points = next
	}
	return points, nil
}

// withDefaults spells out what an unset option means, where a file can also say that.
func (o Options) withDefaults() Options {
	o.Preset, o.Beam = cmp.Or(o.Preset, "small"), cmp.Or(o.Beam, gonmt.DefaultBeam)
	o.LexiconShare, o.Rounds = cmp.Or(o.LexiconShare, 1), cmp.Or(o.Rounds, defaultRounds)
	if m, _ := parseMethod(o.Method); m.makesPseudoPairs() {
		o.MixRatio = cmp.Or(o.MixRatio, 1)
	}
	return o
}

// usual returns the shared settings that have one value. A cell's name leaves them out, as it does the defaults.
func (d *design) usual() (point, error) {
	p := point{From: generalTag, Options: Options{Seed: 1}}
	for _, key := range d.shared {
		q := p
		for _, value := range key.Items() {
			if err := d.set(&q, key, value); err != nil {
				return p, err
			}
		}
		if len(key.Items()) == 1 {
			p = q
		}
	}
	return p, nil
}

// cells expands every grid. Cells that coincide, once the settings that their method does not use are gone, are one.
func (d *design) cells(onDev bool) (cells []Cell, err error) {
	usual, err := d.usual()
	if err != nil {
		return nil, err
	}
	named := map[string]bool{}
	for _, grid := range d.grids {
		points, err := d.expand(grid)
		if err != nil {
			return nil, err
		}
		for _, p := range points {
			if p.Method == "" {
				return nil, fault.Input(`%s has a grid without methods; add a line such as method = ["unadapted", "dali"]`, d.file)
			}
			if p.From == p.Domain { // its row shows that score as the out-of-domain one
				continue
			}
			if c := d.cell(p, usual, onDev); !named[c.Name] {
				named[c.Name], cells = true, append(cells, c)
			}
		}
		if len(cells) > maxCells {
			return nil, fault.Input("%s has over %d cells", d.file, maxCells)
		}
	}
	return cells, nil
}

// cell gives a point its corpora. Every cell gets the text of all the domains, so that they share subwords and base models.
func (d *design) cell(p, usual point, onDev bool) Cell {
	general, ok := d.domain(p.From)
	if !ok {
		general = d.general
	}
	own, _ := d.domain(p.Domain)
	p.Train, p.Dev, p.Mono, p.Tests = general.train, general.dev, own.mono, own.scored(onDev)
	p.ExtraMono = slices.Clone(d.extraMono)
	others := slices.DeleteFunc(slices.Clone(d.domains), func(other domainFiles) bool { return other.name == own.name })
	for i, domain := range append([]domainFiles{own}, others...) {
		if i > 0 && own.mono != "" && domain.mono != "" {
			p.ExtraMono = append(p.ExtraMono, domain.mono)
		}
		if own.train != "" && domain.train != "" && domain.name != p.From {
			p.InDomain = append(p.InDomain, domain.name+"="+domain.train)
			if domain.dev != "" {
				p.InDomainDev = append(p.InDomainDev, domain.name+"="+domain.dev)
			}
		}
	}
	p.Options = p.trimmed()

	c := Cell{Domain: p.Domain, Options: p.Options, Settings: map[string]string{}, inDomain: own.train, outOfDomain: general.dev}
	if scored := general.scored(onDev); len(scored) > 0 {
		c.outOfDomain = scored[0]
	}
	usual.Method = p.Method
	usual.Options = usual.withDefaults()
	usualFields := usual.settings()
	for name, field := range p.settings() {
		unset := field.IsZero() && name != "seed" && field.Kind() != reflect.Bool
		if name != "domain" && name != "method" && !unset && !field.Equal(usualFields[name]) {
			c.Settings[name] = strings.TrimPrefix(fmt.Sprint(field), filepath.Clean(d.root)+"/")
		}
	}
	c.Name = c.Domain + "/" + c.label("")
	return c
}

func (d domainFiles) scored(onDev bool) []string {
	switch {
	case !onDev:
		return d.tests
	case d.dev == "":
		return nil
	}
	return []string{d.dev}
}

// label names the cell's row: its method and the settings that set it apart, but for one that may be left out.
func (c *Cell) label(without string) string {
	label := c.Options.Method
	for _, name := range slices.Sorted(maps.Keys(c.Settings)) {
		if name != without {
			label += "," + name + "=" + c.Settings[name]
		}
	}
	return label
}
