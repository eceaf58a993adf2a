package adapt

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/godali/godali/gonmt"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/slurm"
	"github.com/godali/godali/internal/tomlfile"
)

// A design is what an experiment file says.
type design struct {
	title, baseline string
	langs           [2]string
	lowercase       bool
	extraMono       []string
	general         domainFiles
	domains         []domainFiles
	shared          tomlfile.Table   // the settings outside any grid
	grids           []tomlfile.Table // at least one
	slurm           slurm.Settings

	file string
	root string // of relative paths
}

// domainFiles name the corpora of one kind of text. Any may be absent.
type domainFiles struct {
	name, mono, train, dev string
	tests                  []string
}

func readDesign(ctx context.Context, path, data string) (*design, error) {
	keys, err := tomlfile.Read(ctx, path)
	if err != nil {
		return nil, err
	}
	d := &design{file: path, title: filepath.Base(path), root: cmp.Or(data, filepath.Dir(path)), slurm: slurm.Defaults()}
	for _, key := range keys {
		if err := d.take(key); err != nil {
			return nil, err
		}
	}
	switch {
	case d.langs == [2]string{}:
		return nil, fault.Input(`%s names no languages; add a line such as langs = "de-en" at its top`, path)
	case len(d.domains) == 0:
		return nil, fault.Input("%s names no domain; add a table such as [domains.medical]", path)
	case len(d.grids) == 0:
		d.grids = []tomlfile.Table{nil}
	}
	return d, nil
}

func (d *design) take(key tomlfile.Key) (err error) {
	switch key.Name {
	case "title":
		d.title, err = valueOf[string](key, "a string")
	case "baseline":
		d.baseline, err = valueOf[string](key, "a method's name")
	case "lowercase":
		d.lowercase, err = valueOf[bool](key, "true or false")
	case "langs":
		pair, _ := key.Value.(string)
		if d.langs, err = corpus.ParseLangs(pair); err != nil {
			return key.Errorf("%w", err)
		}
	case "extra-mono":
		d.extraMono, err = d.corpora(key)
	case "general":
		d.general, err = d.readDomain(key)
	case "domains":
		return d.readDomains(key)
	case "slurm":
		d.slurm, err = slurm.Read(key)
	case "grid":
		for _, item := range key.Items() {
			grid, ok := item.(tomlfile.Table)
			if !ok {
				return key.Errorf("start each grid with a line [[grid]]")
			}
			d.grids = append(d.grids, grid)
		}
	default:
		d.shared = append(d.shared, key)
	}
	return err
}

func valueOf[T any](key tomlfile.Key, want string) (T, error) {
	value, ok := key.Value.(T)
	if !ok {
		return value, key.Errorf("give %s", want)
	}
	return value, nil
}

func (d *design) readDomains(key tomlfile.Key) error {
	tables, err := valueOf[tomlfile.Table](key, "a table for each, such as [domains.medical]")
	if err != nil {
		return err
	}
	for _, table := range tables {
		if gonmt.CheckDomain(table.Name) != nil || table.Name == generalTag || table.Name == backTag {
			return table.Errorf("a domain's name is letters, digits, - and _, and is neither %s nor %s", generalTag, backTag)
		}
		found, err := d.readDomain(table)
		if err != nil {
			return err
		}
		d.domains = append(d.domains, found)
	}
	return nil
}

func (d *design) readDomain(table tomlfile.Key) (domainFiles, error) {
	found := domainFiles{name: table.Name}
	keys, err := valueOf[tomlfile.Table](table, "a table of corpora")
	if err != nil {
		return found, err
	}
	for _, key := range keys {
		field := map[string]*string{"mono": &found.mono, "train": &found.train, "dev": &found.dev}[key.Name]
		switch {
		case table.Name == "general" && key.Name == "mono":
			return found, key.Errorf("out-of-domain monolingual text goes in extra-mono, at the top of the file")
		case field == nil && key.Name != "test":
			return found, key.Errorf("this table takes only corpora: mono, train, dev and test; settings go at the top of the file or in a [[grid]]")
		}
		specs, err := d.corpora(key)
		switch {
		case err != nil:
			return found, err
		case len(specs) != 1 && (field != nil || table.Name == "general"):
			return found, key.Errorf("give one corpus")
		case field != nil:
			*field = specs[0]
		default:
			found.tests = specs
		}
	}
	return found, nil
}

// corpora reads one corpus or a list of them. Each of two files that a comma joins is found by itself.
func (d *design) corpora(key tomlfile.Key) (specs []string, err error) {
	for _, item := range key.Items() {
		spec, _ := item.(string)
		if spec == "" {
			return nil, key.Errorf("give the path of a corpus, in quotes")
		}
		if _, err := tomlfile.Setting(spec); err != nil {
			return nil, key.Errorf("%w", err)
		}
		paths := []string{spec}
		if _, err := corpus.Files(d.path(spec), d.langs); strings.Count(spec, ",") == 1 && err != nil {
			paths = strings.Split(spec, ",")
		}
		for i, path := range paths {
			paths[i] = d.path(path)
		}
		specs = append(specs, strings.Join(paths, ","))
	}
	return specs, nil
}

func (d *design) path(path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(d.root, path)
}

func (d *design) domain(name string) (domainFiles, bool) {
	i := slices.IndexFunc(d.domains, func(other domainFiles) bool { return other.name == name })
	if i < 0 {
		return domainFiles{}, false
	}
	return d.domains[i], true
}
