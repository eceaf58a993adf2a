package gonmt

// paperPresets are the models of Hu et al. (2019, table 8) and Chu et al. (2017, section 4.3). They have no
// budget, and train until the dev loss stops falling. docs/training.md says which settings the papers leave open.
var paperPresets = map[string]Recipe{
	"transformer": {
		Shape:     Shape{EncoderLayers: 6, DecoderLayers: 6, Width: 512, FeedForward: 2048, Heads: 8},
		VocabSize: 32_000, MaxLength: 128, Patience: 5, BatchTokens: 8096,
		// Vaswani et al.'s rate peaks at 1 / sqrt(width x warm-up steps).
		Optimizer: Adam, Schedule: InverseSqrt, Rate: 0.0007, WarmupSteps: 4000, ClipNorm: 5,
		Dropout: 0.1, Smoothing: 0.1, Decoding: Decoding{Beam: 5},
	},
	"lstm": {
		Shape: Shape{
			Recurrent: true, EncoderLayers: 2, DecoderLayers: 2, Width: 512,
			Embedding: 512, EncoderWidth: 256, Attention: 512, Readout: 512,
		},
		VocabSize: 32_000, MaxLength: 128, Patience: 5, BatchSentences: 64,
		Optimizer: Adam, Schedule: Constant, Rate: 0.001, Beta2: 0.999, ClipNorm: 5,
		Dropout: 0.3, Decoding: Decoding{Beam: 5},
	},
	"kyoto": {
		Shape: Shape{
			Recurrent: true, EncoderLayers: 2, DecoderLayers: 2, Width: 1000, SeparateVocabularies: true,
			Embedding: 620, EncoderWidth: 1000, Attention: 1000, Readout: 500, Maxout: true,
		},
		VocabSize: 32_000, MaxLength: 80 + 1, Patience: 5, BatchSentences: 64, // the end of a sentence counts
		Optimizer: Adam, Schedule: Constant, Rate: 0.001, Beta2: 0.999, L2: 1e-6, ClipNorm: 5,
		Dropout: 0.2, Ensemble: true, Decoding: Decoding{Beam: 100, LengthCap: kyotoLengthCap},
	},
}

// kyotoLengthCap stands for the cap that Chu et al. give the target language.
const kyotoLengthCap = -1

// into settles what depends on the target language.
func (d Decoding) into(lang string) Decoding {
	if d.LengthCap == kyotoLengthCap {
		if d.LengthCap = 2; lang == "ja" {
			d.LengthCap = 1.5
		}
	}
	return d
}
