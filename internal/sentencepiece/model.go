// Package sentencepiece applies the unigram and BPE models of SentencePiece (Kudo and
// Richardson 2018), and gives the same pieces as that library.
package sentencepiece

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/encoding/protowire"
)

// spaceSign stands for a space in pieces.
const spaceSign = "▁"

// Types of model and of piece, as sentencepiece_model.proto numbers them.
const (
	unigramModel = 1
	bpeModel     = 2

	normalPiece  = 1
	controlPiece = 3
	userPiece    = 4
	unusedPiece  = 5
	bytePiece    = 6
)

type piece struct {
	text  string
	score float32
	kind  uint8
}

// A Model splits text into pieces and joins them again. Goroutines may share it.
type Model struct {
	pieces       []piece
	kind         uint64
	byteFallback bool
	lowestScore  float32
	spelling     map[string]string // what control and byte pieces decode to
	normalizer   normalizer
	denormalizer normalizer
	matchable    func() trie // normal and user-defined pieces; built when first needed, as decoding does without
}

// Parse reads the bytes of a model file.
func Parse(file []byte) (*Model, error) {
	m := &Model{kind: unigramModel, spelling: map[string]string{}, lowestScore: math.MaxFloat32}
	m.normalizer = normalizer{dummyPrefix: true, collapseSpaces: true, space: spaceSign, verbatim: trie{}}
	m.denormalizer = m.normalizer
	err := eachField(file, func(field protowire.Number, _ uint64, message []byte) error {
		switch field {
		case 1:
			return m.parsePiece(message)
		case 2:
			return m.parseTrainer(message)
		case 3:
			return m.normalizer.parse(message)
		case 5:
			return m.denormalizer.parse(message)
		}
		return nil
	})
	switch {
	case err != nil || len(m.pieces) == 0 || !m.normalizer.parsed: // the normaliser comes last, so this finds a file that is cut short
		return nil, errors.New("it is damaged, or not a SentencePiece model")
	case m.kind != unigramModel && m.kind != bpeModel:
		return nil, errors.New("only unigram and BPE models are supported, not word or character models")
	case m.kind == bpeModel && slices.ContainsFunc(m.pieces, func(p piece) bool { return p.kind == unusedPiece && len(p.text) > 1 }):
		return nil, errors.New("a BPE model with a restricted vocabulary is not supported")
	}
	m.normalizer.verbatim = m.index(userPiece, userPiece)
	m.matchable = sync.OnceValue(func() trie { return m.index(normalPiece, userPiece) })
	return m, nil
}

// index is a trie of the pieces of either kind.
func (m *Model) index(kind, other uint8) trie {
	t := trie{}
	for id, p := range m.pieces {
		if p.kind == kind || p.kind == other {
			t.add(p.text, int32(id))
		}
	}
	return t
}

func (m *Model) parsePiece(message []byte) error {
	p := piece{kind: normalPiece}
	err := eachField(message, func(field protowire.Number, number uint64, text []byte) error {
		switch field {
		case 1:
			p.text = string(text)
		case 2:
			p.score = math.Float32frombits(uint32(number))
		case 3:
			p.kind = uint8(number)
		}
		return nil
	})
	if err != nil || p.text == "" || !(math.Abs(float64(p.score)) <= math.MaxFloat32) {
		return fmt.Errorf("piece %d is malformed", len(m.pieces))
	}
	switch p.kind {
	case normalPiece:
		m.lowestScore = min(m.lowestScore, p.score)
	case controlPiece:
		m.spelling[p.text] = ""
	case bytePiece:
		b, err := strconv.ParseUint(strings.Trim(p.text, "<>"), 0, 8)
		if err != nil {
			return fmt.Errorf("%q does not name a byte", p.text)
		}
		m.spelling[p.text] = string([]byte{byte(b)})
	}
	m.pieces = append(m.pieces, p)
	return nil
}

func (m *Model) parseTrainer(message []byte) error {
	return eachField(message, func(field protowire.Number, number uint64, _ []byte) error {
		switch field {
		case 3:
			m.kind = number
		case 24:
			m.normalizer.spaceIsSuffix = number != 0
		case 35:
			m.byteFallback = number != 0
		}
		return nil
	})
}

// eachField visits the fields of a protocol buffer message with their value: a number, or else bytes.
func eachField(message []byte, visit func(field protowire.Number, number uint64, bytes []byte) error) error {
	for len(message) > 0 {
		field, kind, length := protowire.ConsumeField(message)
		if length < 0 {
			return protowire.ParseError(length)
		}
		_, _, tag := protowire.ConsumeTag(message)
		var number uint64
		var bytes []byte
		switch value := message[tag:length]; kind {
		case protowire.VarintType:
			number, _ = protowire.ConsumeVarint(value)
		case protowire.Fixed32Type:
			bits, _ := protowire.ConsumeFixed32(value)
			number = uint64(bits)
		case protowire.BytesType:
			bytes, _ = protowire.ConsumeBytes(value)
		}
		if err := visit(field, number, bytes); err != nil {
			return err
		}
		message = message[length:]
	}
	return nil
}

// Decode joins pieces, which need not be the model's own, into text with no space at either end.
// Bytes that form no character become U+FFFD.
func (m *Model) Decode(pieces []string) string {
	var b strings.Builder
	for _, p := range pieces {
		if text, found := m.spelling[p]; found {
			p = text
		}
		b.WriteString(p)
	}
	text := strings.Trim(strings.ReplaceAll(string([]rune(b.String())), spaceSign, " "), " ")
	if len(m.denormalizer.rules) > 0 {
		return m.denormalizer.apply(text)
	}
	return text
}
