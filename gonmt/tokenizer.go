package gonmt

import (
	"context"
	"errors"
	"iter"
	"path/filepath"
	"slices"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/marian"
	"github.com/godali/godali/internal/seq"
)

// The sides of a sentence pair.
const (
	sourceSide = iota
	targetSide
)

// A tokenizer turns a model's two languages into ids and back. Goroutines may share it.
type tokenizer interface {
	// sizes counts the ids of each side.
	sizes() [2]int
	special() specialIDs
	// names gives each of a side's ids a distinct name.
	names(side int) []string
	// encoder serves one goroutine.
	encoder(side int) textEncoder
	// decode gives one line of UTF-8 for the ids of one sentence or several, and drops the special ones.
	decode(side int, ids []int32) string
	// save writes the files that its kind lists.
	save(dir string) error
}

// A textEncoder appends the ids of a line, without an EOS, to dst.
type textEncoder interface {
	Encode(dst []int32, line string) []int32
}

// specialIDs are the ids that stand for no text.
type specialIDs struct {
	start int32   // the decoder's first input
	eos   int32   // ends a sentence, on either side
	never []int32 // that no translation may hold
}

// A tokenizerKind is a way to keep a tokenizer in a model folder.
type tokenizerKind struct {
	files []string // all that it may write
	load  func(dir string, c Config) (tokenizer, error)
}

// tokenizerKinds holds the values of [Config].Tokenizer.
var tokenizerKinds = map[string]tokenizerKind{
	bpeKind:    {[]string{bpe.FileName, sourceBPEFile}, loadBPE},
	marianKind: {marian.Files, loadMarian},
}

const (
	bpeKind       = "bpe"
	sourceBPEFile = "source_" + bpe.FileName
)

// bpeTokenizer holds each side's subwords: the same twice for a joint vocabulary.
type bpeTokenizer [2]*bpe.Model

var bpeSpecial = specialIDs{start: bpe.BOS, eos: bpe.EOS, never: []int32{bpe.Pad, bpe.BOS}}

func loadBPE(dir string, c Config) (tokenizer, error) {
	target, err := bpe.Load(filepath.Join(dir, bpe.FileName))
	source := target
	if err == nil && c.Shape.SeparateVocabularies {
		source, err = bpe.Load(filepath.Join(dir, sourceBPEFile))
	}
	return bpeTokenizer{source, target}, err
}

// learnBPE learns that many subwords for each side, or for both together.
func learnBPE(ctx context.Context, pairs corpus.Pairs, size int, separate bool) (t bpeTokenizer, err error) {
	if !separate {
		bothSides := seq.FlatMap(pairs, func(pair [2]string) iter.Seq[string] { return slices.Values(pair[:]) })
		joint, err := bpe.LearnFolded(ctx, bothSides, size)
		return bpeTokenizer{joint, joint}, err
	}
	for side := range t {
		if t[side], err = bpe.LearnFolded(ctx, corpus.Side(pairs, side), size); err != nil {
			break
		}
	}
	return t, err
}

func (t bpeTokenizer) sizes() [2]int                       { return [2]int{t[sourceSide].Size(), t[targetSide].Size()} }
func (t bpeTokenizer) special() specialIDs                 { return bpeSpecial }
func (t bpeTokenizer) names(side int) []string             { return t[side].Names() }
func (t bpeTokenizer) encoder(side int) textEncoder        { return t[side].NewEncoder() }
func (t bpeTokenizer) decode(side int, ids []int32) string { return t[side].Decode(ids) }

func (t bpeTokenizer) save(dir string) error {
	err := atomicfile.Write(filepath.Join(dir, bpe.FileName), t[targetSide].Save)
	if t[sourceSide] == t[targetSide] {
		return err
	}
	return errors.Join(err, atomicfile.Write(filepath.Join(dir, sourceBPEFile), t[sourceSide].Save))
}
