package gonmt

import (
	"context"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/language"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/marian"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/safetensors"
)

// importedLengthRatio stands in for that of the unknown training corpus. It caps a translation at three times its source.
const importedLengthRatio = 2

// Import reads a Marian model, such as one of OPUS-MT's, from a folder in Hugging Face's layout and
// writes it to the model folder out. Empty langs are taken from the model's tokenizer_config.json.
func Import(ctx context.Context, dir, out string, langs [2]string) error {
	if err := checkDestination(out); err != nil {
		return err
	}
	c, err := marian.ReadConfig(dir)
	if err != nil {
		return err
	}
	config := Config{
		Langs: langs, Tokenizer: marianKind, MaxLength: min(c.Positions, maxPositions/2), LengthRatio: importedLengthRatio,
		Shape: Shape{
			EncoderLayers: c.EncoderLayers, DecoderLayers: c.DecoderLayers, Width: c.Width, FeedForward: c.EncoderFeedForward, Heads: c.EncoderHeads,
			PostNorm: true, Swish: c.Activation != "relu", OutputBias: true, SeparateVocabularies: !c.SharedEmbeddings,
		},
	}
	if err := config.check(); err != nil {
		return fault.Input("%s: %w", filepath.Join(dir, configFile), err)
	}
	subwords, err := marian.ReadTokenizer(dir, [2]int{c.SourceVocabulary, c.TargetVocabulary})
	if err != nil {
		return err
	}
	if langs == [2]string{} {
		if config.Langs, err = corpus.ParseLangs(shortCode(subwords.Langs[0]) + "-" + shortCode(subwords.Langs[1])); err != nil {
			return fault.Input("%s does not name one source and one target language, but %q: give --langs", dir, subwords.Langs)
		}
	}
	f := newFolder(config, marianTokenizer{subwords})
	if err := f.readMarianWeights(ctx, dir, c.Positions); err != nil {
		return fault.Input("%w", err)
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if len(subwords.Unfollowed) > 0 {
		progress.Warnf(ctx, "godali does not apply these of the model's generation settings: %s", strings.Join(subwords.Unfollowed, ", "))
	}
	if err := f.write(out); err != nil {
		return err
	}
	progress.Logf(ctx, "imported a %s model of %d weights; transformers searches it with --beam %d",
		strings.Join(f.Langs[:], "-"), f.layout.size, subwords.Beam)
	return nil
}

// Imported reports whether [Import] wrote the model, or the one that it was fine-tuned from.
func (c Config) Imported() bool { return c.Tokenizer == marianKind }

// ForBase suits a fine-tuning recipe to the model that it continues. The presets' rates are for
// models that they trained, so one that [Import] wrote gets the optimiser and rate of transformers' Trainer.
func (r Recipe) ForBase(base Config) Recipe {
	if base.Imported() {
		r.Optimizer, r.Rate, r.WeightDecay = Adam, 5e-5, 0
	}
	return r
}

// shortCode turns a language's three-letter code into its two-letter one, if it has one.
func shortCode(code string) string {
	if base, err := language.ParseBase(code); err == nil && len(code) == 3 {
		return base.String()
	}
	return code
}

func (f *folder) readMarianWeights(ctx context.Context, dir string, positions int) error {
	path := filepath.Join(dir, weightsFile)
	info, err := os.Stat(path)
	if err != nil {
		for _, other := range []string{"pytorch_model.bin", weightsFile + ".index.json"} {
			if _, err := os.Stat(filepath.Join(dir, other)); err == nil {
				return fmt.Errorf("%s has %s but no %s. Write that with:\n  python -c 'import sys; from transformers import MarianMTModel; "+
					"MarianMTModel.from_pretrained(sys.argv[1]).save_pretrained(sys.argv[1])' %[1]q", dir, other, weightsFile)
			}
		}
		return err
	}
	if info.Size() < 2*int64(f.layout.size) {
		return fmt.Errorf("%s is cut short, or a Git LFS pointer: its %d bytes cannot hold the %d weights that %s describes",
			path, info.Size(), f.layout.size, configFile)
	}
	file, err := safetensors.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	f.weights = make([]float32, f.layout.size)
	read := map[string]bool{}
	for _, t := range f.marianTensors() {
		names := slices.DeleteFunc(slices.Concat([]string{t.Name}, marianTies[t.Name]), func(name string) bool { return !file.Has(name) })
		if len(names) > 0 {
			t.Name = names[0]
		} else if t.Name == marianBias { // transformers takes it as 0
			continue
		}
		if err := file.Fill(t); err != nil {
			return err
		}
		if !finite(t.Data) {
			return fmt.Errorf("%s: tensor %s holds NaN or infinite weights", path, t.Name)
		}
		for _, name := range names {
			if read[name] = true; name != t.Name && !holds(file, name, t, 0) {
				return fmt.Errorf("%s: %s differs from %s, and untied embeddings are not supported", path, name, t.Name)
			}
		}
	}
	for _, name := range file.Names() {
		if strings.HasSuffix(name, ".embed_positions.weight") {
			if !holdsSinusoids(file, name, positions, f.Shape.Width) {
				return fmt.Errorf("%s: %s is not the table of sinusoids, and other positions are not supported", path, name)
			}
		} else if !read[name] {
			progress.Warnf(ctx, "%s: leaving out tensor %s, which %s does not describe", path, name, configFile)
		}
	}
	return nil
}

// marianTies lists the other names of a matrix.
var marianTies = map[string][]string{marianShared: {marianSource, marianTarget, marianOutput}, marianTarget: {marianOutput}}

// holds reports whether the file's tensor of that name equals want.
func holds(file *safetensors.File, name string, want safetensors.Tensor, tolerance float64) bool {
	got := safetensors.Tensor{Name: name, Shape: want.Shape, Data: make([]float32, len(want.Data))}
	return file.Fill(got) == nil && slices.EqualFunc(got.Data, want.Data, func(a, b float32) bool { return math.Abs(float64(a-b)) <= tolerance })
}

func holdsSinusoids(file *safetensors.File, name string, positions, width int) bool {
	const bf16Rounding = 0x1p-8
	shape := []int{positions, width}
	return positions <= 16*maxPositions && holds(file, name, safetensors.Tensor{Shape: shape, Data: sinusoids(positions, width)}, bf16Rounding)
}
