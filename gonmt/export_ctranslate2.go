package gonmt

import (
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/ctranslate2"
	"github.com/godali/godali/internal/marian"
	"github.com/godali/godali/internal/safetensors"
)

// neverBias keeps an id out of translations, and is finite in fp16.
const neverBias = -1e4

func exportCTranslate2(f *folder, dir string) (map[string]any, error) {
	source, target, special := f.subwords.names(sourceSide), f.subwords.names(targetSide), f.subwords.special()
	if f.Shape.OutputBias { // without one, CTranslate2 would spend time on a bias for ids that training never favours
		bias := f.tensors()["output.bias"].Data
		for _, id := range special.never {
			bias[id] = neverBias
		}
	}
	vocabularies := map[string][]string{"source": source, "target": target}
	if slices.Equal(source, target) {
		vocabularies = map[string][]string{"shared": target}
	}
	err := atomicfile.Write(filepath.Join(dir, "model.bin"), ctranslate2Model(f).Write)
	for side, names := range vocabularies {
		err = errors.Join(err, atomicfile.WriteJSON(filepath.Join(dir, side+"_vocabulary.json"), names))
	}
	config := map[string]any{
		"bos_token": target[special.start], "decoder_start_token": target[special.start], "eos_token": target[special.eos],
		"unk_token": marian.Unknown, "add_source_bos": false, "add_source_eos": false,
	}
	if f.Tokenizer == bpeKind { // `godali bpe apply` prints no end, and no piece is unknown
		config["add_source_eos"], config["unk_token"] = true, target[special.never[0]]
	}
	return config, err
}

func ctranslate2Model(f *folder) ctranslate2.Model {
	const embeddings = "decoder/embeddings/weight"
	positions := safetensors.Tensor{ // its own table would start at position 1
		Name:  "encoder/position_encodings/encodings",
		Shape: []int{maxPositions, f.Shape.Width}, Data: sinusoids(maxPositions, f.Shape.Width),
	}
	m := ctranslate2.Model{
		Weights: []safetensors.Tensor{positions},
		Options: map[string]any{},
		Aliases: map[string]string{"decoder/projection/weight": embeddings, "decoder/position_encodings/encodings": positions.Name},
	}
	if !f.Shape.SeparateVocabularies {
		m.Aliases["encoder/embeddings_0/weight"] = embeddings
	}
	for _, t := range f.layout.tensors(f.weights) {
		t.Name = ctranslate2Names.Replace(layerNumber.ReplaceAllString(t.Name, ".layer_$1."))
		m.Weights = append(m.Weights, t)
	}
	activation := ctranslate2.ReLU
	if f.Shape.Swish {
		activation = ctranslate2.Swish
	}
	for _, stack := range []string{"encoder", "decoder"} {
		m.Options[stack+"/num_heads"], m.Options[stack+"/activation"] = int16(f.Shape.Heads), activation
		m.Options[stack+"/pre_norm"], m.Options[stack+"/scale_embeddings"] = !f.Shape.PostNorm, true
	}
	return m
}

var (
	layerNumber      = regexp.MustCompile(`\.(\d+)\.`)
	ctranslate2Names = strings.NewReplacer(
		"source_embedding", "encoder/embeddings_0", "embedding", "decoder/embeddings", "output", "decoder/projection",
		"self.in", "self_attention/linear_0", "self.out", "self_attention/linear_1", "self", "self_attention",
		"cross.in", "attention/linear_0", "cross.memory", "attention/linear_1", "cross.out", "attention/linear_2", "cross", "attention",
		"feed_forward.in", "ffn/linear_0", "feed_forward.out", "ffn/linear_1", "feed_forward", "ffn",
		"norm.weight", "layer_norm/gamma", "norm.bias", "layer_norm/beta", ".", "/",
	)
)
