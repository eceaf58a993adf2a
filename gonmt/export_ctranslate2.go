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

// ctranslate2Vocabularies are the files of the source's pieces, of the target's, and of both.
var ctranslate2Vocabularies = []string{"source_vocabulary.json", "target_vocabulary.json", "shared_vocabulary.json"}

func exportCTranslate2(f *folder, dir string) (map[string]any, error) {
	source, target, special := f.subwords.names(sourceSide), f.subwords.names(targetSide), f.subwords.special()
	if f.Shape.OutputBias { // without one, CTranslate2 would spend time on a bias for ids that training never favours
		bias := f.tensors()["output.bias"].Data
		for _, id := range special.never {
			bias[id] = neverBias
		}
	}
	for _, domain := range f.Domains {
		source = append(source, tagName(domain))
	}
	vocabularies := [][]string{source, target, nil}
	if slices.Equal(source, target) {
		vocabularies = [][]string{nil, nil, target}
	}
	err := atomicfile.Write(filepath.Join(dir, "model.bin"), ctranslate2Model(f).Write)
	for i, names := range vocabularies {
		if names != nil {
			err = errors.Join(err, atomicfile.WriteJSON(filepath.Join(dir, ctranslate2Vocabularies[i]), names))
		}
	}
	config := map[string]any{
		"bos_token": target[special.start], "decoder_start_token": target[special.start], "eos_token": target[special.eos],
		"unk_token": marian.Unknown, "add_source_bos": false, "add_source_eos": false,
	}
	if f.Tokenizer == bpeKind { // `godali bpe apply` prints no end, and no piece is unknown
		config["add_source_eos"], config["unk_token"] = true, target[special.never[0]]
	}
	if f.Domain != "" {
		config["add_source_bos"], config["bos_token"] = true, tagName(f.Domain)
	}
	return config, err
}

func ctranslate2Model(f *folder) ctranslate2.Model {
	const embeddings, sourceEmbeddings = "decoder/embeddings/weight", "encoder/embeddings_0/weight"
	positions := safetensors.Tensor{ // its own table would start at position 1
		Name:  "encoder/position_encodings/encodings",
		Shape: []int{maxPositions, f.Shape.Width}, Data: sinusoids(maxPositions, f.Shape.Width),
	}
	m := ctranslate2.Model{
		Weights: []safetensors.Tensor{positions},
		Options: map[string]any{},
		Aliases: map[string]string{"decoder/projection/weight": embeddings, "decoder/position_encodings/encodings": positions.Name},
	}
	if !f.Shape.SeparateVocabularies && len(f.Domains) == 0 {
		m.Aliases[sourceEmbeddings] = embeddings
	}
	for _, t := range f.layout.tensors(f.weights) {
		t.Name = ctranslate2Names.Replace(layerNumber.ReplaceAllString(t.Name, ".layer_$1."))
		if t.Name == embeddings && t.Shape[0] > f.Vocabulary { // only the encoder has the tags
			m.Weights = append(m.Weights, safetensors.Tensor{Name: sourceEmbeddings, Shape: t.Shape, Data: t.Data})
			t.Shape, t.Data = []int{f.Vocabulary, f.Shape.Width}, t.Data[:f.Vocabulary*f.Shape.Width]
		}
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
