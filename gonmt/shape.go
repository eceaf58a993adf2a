package gonmt

import (
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/native"
)

// A Shape is the form and size of a model.
type Shape struct {
	// Recurrent makes it an LSTM with additive attention, and not a Transformer.
	Recurrent     bool `json:"recurrent,omitempty"`
	EncoderLayers int  `json:"encoder_layers"`
	DecoderLayers int  `json:"decoder_layers"`
	Width         int  `json:"width"` // in a recurrent model, of the decoder's states
	// SeparateVocabularies gives the source its own ids and embeddings.
	SeparateVocabularies bool `json:"separate_vocabularies,omitempty"`

	// Only a Transformer has these.
	FeedForward int  `json:"feed_forward,omitempty"`
	Heads       int  `json:"heads,omitempty"`
	PostNorm    bool `json:"post_norm,omitempty"`   // each sublayer ends in its norm, and the stacks have no last one
	Swish       bool `json:"swish,omitempty"`       // in place of ReLU
	OutputBias  bool `json:"output_bias,omitempty"` // on the logits

	// Only a recurrent model has these.
	Embedding    int  `json:"embedding,omitempty"`
	EncoderWidth int  `json:"encoder_width,omitempty"` // in each of its two directions
	Attention    int  `json:"attention,omitempty"`     // the width of attention's hidden layer
	Readout      int  `json:"readout,omitempty"`       // the width of the layer before the logits
	Maxout       bool `json:"maxout,omitempty"`        // each of its units is the larger of two
}

const (
	maxPositions = 1024 // of a sentence, in subwords
	maxLayers    = 64
	maxWidth     = 1 << 15
)

// family is the value of [Config].Architecture.
func (s Shape) family() string {
	if s.Recurrent {
		return "lstm"
	}
	return "transformer"
}

func (s Shape) check() error {
	widths := []int{s.Width, s.FeedForward}
	if s.Recurrent {
		widths = []int{s.Width, s.EncoderWidth, s.Attention}
	}
	for _, width := range widths {
		if width < 8 || width > maxWidth || width%8 != 0 {
			return fault.Input("widths must be multiples of 8, at most %d", maxWidth)
		}
	}
	switch {
	case min(s.EncoderLayers, s.DecoderLayers) < 1 || max(s.EncoderLayers, s.DecoderLayers) > maxLayers:
		return fault.Input("encoder and decoder must each have 1 to %d layers", maxLayers)
	case s.Recurrent && (s.FeedForward != 0 || s.Heads != 0 || s.PostNorm || s.Swish || s.OutputBias):
		return fault.Input("feed-forward layers, heads, post-norm and swish belong to a Transformer, and this is an LSTM")
	case s.Recurrent && (min(s.Embedding, s.Readout) < 2 || max(s.Embedding, s.Readout) > maxWidth):
		return fault.Input("the embeddings and the readout must be 2 to %d wide", maxWidth)
	case s.Recurrent:
	case s.Embedding != 0 || s.EncoderWidth != 0 || s.Attention != 0 || s.Readout != 0 || s.Maxout:
		return fault.Input("maxout and the widths of embeddings, encoder, attention and readout belong to an LSTM, and this is a Transformer")
	case s.Heads < 1 || s.Heads > s.Width || s.Width%(8*s.Heads) != 0 || s.Width/s.Heads > native.MaxHeadWidth:
		return fault.Input("%d heads over width %d: a head's width must be a multiple of 8, at most %d",
			s.Heads, s.Width, native.MaxHeadWidth)
	}
	return nil
}
