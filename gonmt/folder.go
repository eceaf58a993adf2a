package gonmt

import (
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/safetensors"
)

const (
	configFile    = "config.json"
	weightsFile   = "model.safetensors"
	formatName    = "godali-model"
	formatVersion = 1
)

// Config is what a model folder says of its model.
type Config struct {
	Format       string    `json:"format"`
	Version      int       `json:"version"`
	Architecture string    `json:"architecture"`
	Langs        [2]string `json:"langs"`
	Shape        Shape     `json:"shape"`
	Vocabulary   int       `json:"vocabulary"`
	MaxLength    int       `json:"max_length"`   // of a training sentence, in subwords; longer input is split
	LengthRatio  float64   `json:"length_ratio"` // target subwords for each source subword, in training
	Training     *Summary  `json:"training,omitempty"`
}

// ReadConfig reads the description of the model in a folder.
func ReadConfig(dir string) (Config, error) {
	var c Config
	path := filepath.Join(dir, configFile)
	text, err := os.ReadFile(path)
	if err != nil {
		return c, fault.Input("%s is not a model folder: %w", dir, err)
	}
	err = json.Unmarshal(text, &c)
	switch {
	case c.Format == formatName && c.Version > formatVersion:
		return c, fault.Input("%s: format version %d needs a newer godali", path, c.Version)
	case err != nil:
	case c.Format != formatName || c.Version < 1 || c.Architecture != "transformer":
		err = errors.New("it does not describe a godali model")
	case c.MaxLength < 2 || c.MaxLength > maxPositions/2 || c.LengthRatio <= 0:
		err = errors.New("max_length or length_ratio is out of range")
	default:
		err = c.Shape.check()
	}
	if err != nil {
		return c, fault.Input("%s: %w", path, err)
	}
	return c, nil
}

// A folder is a model as it is stored.
type folder struct {
	Config
	subwords *bpe.Model
	layout   *transformer
	weights  []float32
}

func readFolder(dir string) (*folder, error) {
	config, err := ReadConfig(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{Config: config}
	if f.subwords, err = bpe.Load(filepath.Join(dir, bpe.FileName)); err != nil {
		return nil, err
	}
	if f.subwords.Size() != f.Vocabulary {
		return nil, fault.Input("%s: the tokeniser has %d subwords and the model %d", dir, f.subwords.Size(), f.Vocabulary)
	}
	f.layout = newTransformer(f.Shape, f.Vocabulary)
	path := filepath.Join(dir, weightsFile)
	if info, err := os.Stat(path); err != nil {
		return nil, fault.Input("%w", err)
	} else if info.Size() < 4*int64(f.layout.size) {
		return nil, fault.Input("%s is cut short: it cannot hold the %d weights that %s describes", path, f.layout.size, configFile)
	}
	f.weights = make([]float32, f.layout.size)
	if _, err := safetensors.Read(path, f.layout.tensors(f.weights)); err != nil {
		return nil, fault.Input("%w", err)
	}
	if !finite(f.weights) {
		return nil, fault.Input("%s holds NaN or infinite weights", path)
	}
	return f, nil
}

func finite(values []float32) bool {
	return !slices.ContainsFunc(values, func(x float32) bool { return !(math.Abs(float64(x)) <= math.MaxFloat32) })
}

// checkDestination refuses a folder that cannot be written, or that holds anything but a model of ours.
func checkDestination(dir string) error {
	names := []string{configFile, weightsFile, bpe.FileName}
	if err := atomicfile.CheckDir(dir, names...); err != nil {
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
	if !finite(f.weights) {
		return errors.New("training left NaN or infinite weights, which are not saved: lower the learning rate")
	}
	return atomicfile.WriteDir(dir, func(tmp string) error {
		return errors.Join(
			atomicfile.Write(filepath.Join(tmp, bpe.FileName), f.subwords.Save),
			atomicfile.Write(filepath.Join(tmp, weightsFile), func(w io.Writer) error {
				return safetensors.Write(w, f.layout.tensors(f.weights), nil)
			}),
			atomicfile.Write(filepath.Join(tmp, configFile), func(w io.Writer) error {
				encoder := json.NewEncoder(w)
				encoder.SetIndent("", "  ")
				return encoder.Encode(f.Config)
			}),
		)
	})
}
