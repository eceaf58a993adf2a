package gonmt

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/floats"
	"github.com/godali/godali/internal/marian"
	"github.com/godali/godali/internal/safetensors"
)

const (
	configFile    = "config.json"
	weightsFile   = "model.safetensors"
	formatName    = "godali-model"
	formatVersion = 2
	taggedVersion = 3 // only of a model with domain tags, so that older readers open all others
)

// Config is what a model folder says of its model.
type Config struct {
	Format           string    `json:"format"`
	Version          int       `json:"version"`
	Architecture     string    `json:"architecture"`
	Langs            [2]string `json:"langs"`
	Shape            Shape     `json:"shape"`
	Tokenizer        string    `json:"tokenizer"`                   // its kind
	Vocabulary       int       `json:"vocabulary"`                  // of the target, or of both sides
	SourceVocabulary int       `json:"source_vocabulary,omitempty"` // where it is separate
	MaxLength        int       `json:"max_length"`                  // of a training sentence, in subwords; longer input is split
	LengthRatio      float64   `json:"length_ratio"`                // target subwords for each source subword, in training
	// Domains names the model's tags, whose embeddings follow those of the source's subwords.
	Domains []string `json:"domains,omitempty"`
	// Domain is the tag that a sentence gets unless another is asked for. Empty means none.
	Domain string `json:"domain,omitempty"`
	// Weights names the files of weights, where the folder holds an ensemble.
	Weights  []string `json:"weights,omitempty"`
	Decoding Decoding `json:"decoding,omitzero"`
	Training *Summary `json:"training,omitempty"`
}

// ReadConfig reads the description of the model in a folder.
func ReadConfig(dir string) (Config, error) {
	var c Config
	path := filepath.Join(dir, configFile)
	text, err := corpus.ReadFile(path)
	if err != nil {
		return c, fault.Input("%s is not a model folder: %w", dir, err)
	}
	err = json.Unmarshal(text, &c)
	c.Tokenizer = cmp.Or(c.Tokenizer, bpeKind) // the only kind in version 1
	switch sizes := c.vocabularies(); {
	case c.Format == formatName && c.Version > taggedVersion:
		return c, fault.NewerFormat(path, c.Version)
	case err != nil:
	case c.Format != formatName || c.Version < 1 || c.Architecture != c.Shape.family():
		err = errors.New("it does not describe a godali model")
	case min(sizes[sourceSide], sizes[targetSide]) < 1 || max(sizes[sourceSide], sizes[targetSide]) > marian.MaxVocabulary:
		err = fmt.Errorf("a vocabulary must have 1 to %d subwords", marian.MaxVocabulary)
	default:
		err = c.check()
	}
	if err != nil {
		return c, fault.Input("%s: %w", path, err)
	}
	return c, nil
}

func (c Config) check() error {
	if _, known := tokenizerKinds[c.Tokenizer]; !known {
		return fault.Input("unknown tokenizer %q", c.Tokenizer)
	}
	if c.MaxLength < 2 || c.MaxLength > maxPositions/2 || c.LengthRatio <= 0 {
		return fault.Input("max_length or length_ratio is out of range")
	}
	if slices.ContainsFunc(c.Weights, func(name string) bool { return name != filepath.Base(name) }) {
		return fault.Input("weights must name files of the folder")
	}
	return cmp.Or(c.Decoding.check(), c.Shape.check(), c.checkDomains())
}

func (c Config) weightFiles() []string {
	if len(c.Weights) == 0 {
		return []string{weightsFile}
	}
	return c.Weights
}

func (c Config) newLayout() *layout {
	rows := c.vocabularies()
	rows[sourceSide] += len(c.Domains)
	return newLayout(c.Shape, rows)
}

// vocabularies counts the subwords of each side.
func (c Config) vocabularies() [2]int {
	if c.Shape.SeparateVocabularies {
		return [2]int{c.SourceVocabulary, c.Vocabulary}
	}
	return [2]int{c.Vocabulary, c.Vocabulary}
}

// A folder is a model as it is stored.
type folder struct {
	Config
	subwords tokenizer
	layout   *layout
	weights  []float32
	members  map[string][]float32 // the rest of an ensemble that is to be written, by file name
}

// newFolder is a model that has no weights yet. It fills in c's format, architecture and vocabularies.
func newFolder(c Config, subwords tokenizer) *folder {
	c.Format, c.Version, c.Architecture, c.Vocabulary = formatName, formatVersion, c.Shape.family(), subwords.sizes()[targetSide]
	if c.Shape.SeparateVocabularies {
		c.SourceVocabulary = subwords.sizes()[sourceSide]
	}
	if len(c.Domains) > 0 {
		c.Version = taggedVersion
	}
	return &folder{Config: c, subwords: subwords, layout: c.newLayout()}
}

// tensors gives the weights by name: a Transformer's as views.
func (f *folder) tensors() map[string]safetensors.Tensor {
	named := map[string]safetensors.Tensor{}
	for _, t := range f.layout.tensors(f.weights) {
		named[t.Name] = t
	}
	return named
}

func readFolder(dir string) (*folder, error) {
	config, err := ReadConfig(dir)
	if err != nil {
		return nil, err
	}
	subwords, err := readSubwords(dir, config)
	if err != nil {
		return nil, err
	}
	f := newFolder(config, subwords)
	path := filepath.Join(dir, weightsFile)
	if err := f.layout.checkSize(path); err != nil {
		return nil, err
	}
	if f.weights, err = f.layout.readWeights(path); err != nil {
		return nil, fault.Input("%w", err)
	}
	if !finite(f.weights) {
		return nil, fault.Input("%s holds NaN or infinite weights", path)
	}
	return f, nil
}

func readSubwords(dir string, c Config) (tokenizer, error) {
	subwords, err := tokenizerKinds[c.Tokenizer].load(dir, c)
	if err == nil && subwords.sizes() != c.vocabularies() {
		err = fault.Input("%s: the tokeniser has %d subwords and the model %d", dir, subwords.sizes(), c.vocabularies())
	}
	return subwords, err
}

// checkSize bounds, by the size of a file of weights, what is allocated for them, whatever their padding.
func (l *layout) checkSize(path string) error {
	if info, err := os.Stat(path); err != nil {
		return fault.Input("%w", err)
	} else if info.Size() < 2*int64(l.size) {
		return fault.Input("%s is cut short: it cannot hold the %d weights that %s describes", path, l.size, configFile)
	}
	return nil
}

func finite(values []float32) bool { return floats.FirstNotFinite(values) < 0 }

// modelFiles lists all that a model folder of any kind may hold.
func modelFiles() []string {
	names := slices.AppendSeq([]string{configFile, weightsFile}, maps.Values(memberFiles))
	for _, kind := range tokenizerKinds {
		names = append(names, kind.files...)
	}
	return names
}

// checkDestination refuses a folder that cannot be written, or that holds anything but a model of ours.
func checkDestination(dir string) error {
	if err := atomicfile.CheckDir(dir, modelFiles()...); err != nil {
		return err
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 { // other tools use the same file names
		if c, _ := ReadConfig(dir); c.Format != formatName {
			return fault.Input("%s holds files that are not a godali model: choose another folder", dir)
		}
	}
	return nil
}

func (f *folder) write(dir string) error {
	files, config := map[string][]float32{weightsFile: f.weights}, f.Config
	maps.Copy(files, f.members)
	if config.Weights = nil; len(files) > 1 {
		config.Weights = append([]string{weightsFile}, slices.Sorted(maps.Keys(f.members))...)
	}
	return atomicfile.WriteDir(dir, func(tmp string) error {
		for name, weights := range files {
			if !finite(weights) {
				return errors.New("training left NaN or infinite weights, which are not saved: lower the learning rate")
			}
			err := atomicfile.Write(filepath.Join(tmp, name), func(w io.Writer) error { return safetensors.Write(w, f.layout.tensors(weights), nil) })
			if err != nil {
				return err
			}
		}
		return errors.Join(f.subwords.save(tmp), atomicfile.WriteJSON(filepath.Join(tmp, configFile), config))
	}, modelFiles()...)
}
