package gonmt

import (
	"regexp"
	"slices"
	"strings"

	"github.com/godali/godali/internal/marian"
	"github.com/godali/godali/internal/safetensors"
)

// marianKind is the tokeniser of an imported model, which stays in Hugging Face's files.
const marianKind = "marian"

type marianTokenizer struct{ *marian.Tokenizer }

func loadMarian(dir string, c Config) (tokenizer, error) {
	t, err := marian.ReadTokenizer(dir, c.vocabularies())
	return marianTokenizer{t}, err
}

func (t marianTokenizer) sizes() [2]int {
	return [2]int{t.Sides[sourceSide].Size(), t.Sides[targetSide].Size()}
}

func (t marianTokenizer) special() specialIDs {
	return specialIDs{start: t.Start, eos: t.EOS, never: t.Never}
}

func (t marianTokenizer) names(side int) []string             { return t.Sides[side].Names() }
func (t marianTokenizer) encoder(side int) textEncoder        { return t.Sides[side] }
func (t marianTokenizer) decode(side int, ids []int32) string { return t.Sides[side].Decode(ids) }
func (t marianTokenizer) save(dir string) error               { return t.Save(dir) }

// The names of the embeddings in a Marian file, which may hold a tied matrix under any of its names, or under all.
const (
	marianShared = "model.shared.weight"
	marianSource = "model.encoder.embed_tokens.weight"
	marianTarget = "model.decoder.embed_tokens.weight"
	marianOutput = "lm_head.weight"
)

const marianBias = "final_logits_bias"

// marianModules names, for each part of a layer, the modules whose rows it holds one after another.
var marianModules = map[string][]string{
	"self.in":           {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj"},
	"self.out":          {"self_attn.out_proj"},
	"self.norm":         {"self_attn_layer_norm"},
	"cross.in":          {"encoder_attn.q_proj"},
	"cross.memory":      {"encoder_attn.k_proj", "encoder_attn.v_proj"},
	"cross.out":         {"encoder_attn.out_proj"},
	"cross.norm":        {"encoder_attn_layer_norm"},
	"feed_forward.in":   {"fc1"},
	"feed_forward.out":  {"fc2"},
	"feed_forward.norm": {"final_layer_norm"},
}

var layerTensor = regexp.MustCompile(`^(\w+)\.(\d+)\.(.+)\.(\w+)$`)

// marianTensors gives a post-norm model's weights under transformers' names, as views to read or to fill.
func (f *folder) marianTensors() (tensors []safetensors.Tensor) {
	for _, t := range f.layout.tensors(f.weights) {
		names := []string{marianShared}
		switch match := layerTensor.FindStringSubmatch(t.Name); {
		case match != nil:
			names = nil
			for _, module := range marianModules[match[3]] {
				names = append(names, strings.Join([]string{"model", match[1], "layers", match[2], module, match[4]}, "."))
			}
		case t.Name == "output.bias":
			names[0], t.Shape = marianBias, []int{1, len(t.Data)}
		case t.Name == "source_embedding.weight":
			names[0] = marianSource
		case f.Shape.SeparateVocabularies:
			names[0] = marianTarget
		}
		shape, size := slices.Concat([]int{t.Shape[0] / len(names)}, t.Shape[1:]), len(t.Data)/len(names)
		for i, name := range names {
			tensors = append(tensors, safetensors.Tensor{Name: name, Shape: shape, Data: t.Data[i*size:][:size]})
		}
	}
	return tensors
}
