package gonmt

import (
	"cmp"
	"path/filepath"
	"slices"
	"sync"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

// A Model is a translation model, or an ensemble of them, on a device. Goroutines may share it.
type Model struct {
	config   Config
	subwords tokenizer
	device   *native.Device
	members  []decodable
	configs  []Config // of each member
	plans    []*native.Buffer
}

// Load puts the model in a folder on a device, in the device's fastest working type. Close it when done.
func Load(device *native.Device, dir string) (*Model, error) { return LoadAs(device, dir, "auto") }

// LoadAs is [Load] in a chosen precision: "auto", "fp32", "bf16" or, on a CPU with AVX2, "int8".
func LoadAs(device *native.Device, dir, precision string) (*Model, error) {
	return LoadEnsemble(device, []string{dir}, precision)
}

// LoadEnsemble is [LoadAs] for models of any architectures with the same languages and subwords. Together they
// give each next subword the mean of their probabilities. The first supplies the defaults of the search.
func LoadEnsemble(device *native.Device, dirs []string, precision string) (_ *Model, err error) {
	working, err := translatingType(device, precision)
	if err != nil {
		return nil, err
	}
	configs, err := readEnsemble(dirs)
	if err != nil {
		return nil, err
	}
	m := &Model{config: configs[0], device: device}
	var subwordsErr error
	var reading sync.WaitGroup
	reading.Go(func() { m.subwords, subwordsErr = sharedSubwords(dirs, configs) })
	for i, c := range configs {
		m.config.MaxLength = min(m.config.MaxLength, c.MaxLength)
		layout := c.newLayout()
		for _, name := range c.weightFiles() {
			if err == nil {
				m.configs = append(m.configs, c)
				err = m.addFile(layout, filepath.Join(dirs[i], name), working)
			}
		}
	}
	reading.Wait()
	if err = cmp.Or(subwordsErr, err); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// readEnsemble reads the descriptions of models of one pair of languages.
func readEnsemble(dirs []string) (configs []Config, err error) {
	if len(dirs) == 0 {
		return nil, fault.Input("an ensemble needs at least one model")
	}
	for _, dir := range dirs {
		c, err := ReadConfig(dir)
		if err != nil {
			return nil, err
		}
		configs = append(configs, c)
		if first := configs[0]; c.Langs != first.Langs {
			return nil, fault.Input("%s translates %s-%s and %s %s-%s", dirs[0], first.Langs[0], first.Langs[1], dir, c.Langs[0], c.Langs[1])
		}
	}
	return configs, nil
}

// sharedSubwords reads the first model's tokenizer. The others must give each id the same meaning.
func sharedSubwords(dirs []string, configs []Config) (first tokenizer, _ error) {
	for i, dir := range dirs {
		t, err := readSubwords(dir, configs[i])
		switch {
		case err != nil:
			return nil, err
		case i == 0:
			first = t
		case !slices.Equal(t.names(sourceSide), first.names(sourceSide)) || !slices.Equal(t.names(targetSide), first.names(targetSide)):
			return nil, fault.Input("%s and %s have different subwords: an ensemble needs models with one tokeniser, such as a model and its fine-tunings", dirs[0], dir)
		}
	}
	return first, nil
}

// loadFolder puts a model that is in memory on a device.
func loadFolder(device *native.Device, f *folder, working native.Type) (*Model, error) {
	m := &Model{config: f.Config, configs: []Config{f.Config}, subwords: f.subwords, device: device}
	err := m.add(f.layout, products{working, false}, func(u *uploader) error {
		for _, p := range f.layout.parameters() {
			u.put(p, 0, f.weights[p.offset:][:p.size()], p.stride())
		}
		return nil
	})
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Config describes the model, or the first of an ensemble.
func (m *Model) Config() Config { return m.config }

// Close releases the model's device memory.
func (m *Model) Close() {
	for _, plan := range m.plans {
		free(m.device, plan)
	}
}

func (m *Model) bytes() (total int64) {
	for _, plan := range m.plans {
		total += plan.Bytes()
	}
	return total
}

func free(device *native.Device, plan *native.Buffer) {
	_ = device.Run(func(s *native.Stream) error { // a closed device has already freed it
		s.Free(plan)
		return nil
	})
}
