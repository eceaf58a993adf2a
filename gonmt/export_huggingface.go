package gonmt

import (
	"io"
	"path/filepath"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/marian"
	"github.com/godali/godali/internal/safetensors"
)

func exportHuggingFace(f *folder, dir string) (map[string]any, error) {
	subwords, imported := f.subwords.(marianTokenizer)
	if !imported || !f.Shape.PostNorm {
		return nil, fault.Input("only a model that `godali import` wrote, or one fine-tuned from it, fits Hugging Face's Marian layout; %s takes any Transformer", CTranslate2)
	}
	if len(f.Domains) > 0 {
		return nil, fault.Input("Hugging Face's Marian layout has no place for domain tags; %s carries them", CTranslate2)
	}
	s := f.Shape
	c := marian.Config{
		EncoderLayers: s.EncoderLayers, DecoderLayers: s.DecoderLayers, Width: s.Width,
		EncoderFeedForward: s.FeedForward, DecoderFeedForward: s.FeedForward, EncoderHeads: s.Heads, DecoderHeads: s.Heads,
		Activation: "relu", Positions: maxPositions, SharedEmbeddings: !s.SeparateVocabularies,
		SourceVocabulary: f.vocabularies()[sourceSide], TargetVocabulary: f.Vocabulary,
	}
	if s.Swish {
		c.Activation = "swish"
	}
	return c.Entries(subwords.Generation), atomicfile.Write(filepath.Join(dir, weightsFile), func(w io.Writer) error {
		return safetensors.Write(w, f.marianTensors(), map[string]string{"format": "pt"})
	})
}
