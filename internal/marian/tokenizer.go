package marian

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/sentencepiece"
)

const (
	sourceModelFile      = "source.spm"
	targetModelFile      = "target.spm"
	vocabularyFile       = "vocab.json"
	targetVocabularyFile = "target_vocab.json"
	tokenizerConfigFile  = "tokenizer_config.json"

	// Unknown is the piece that stands for all that a vocabulary lacks.
	Unknown = "<unk>"
	end     = "</s>"
)

// Files lists all that [Tokenizer.Save] may write.
var Files = []string{sourceModelFile, targetModelFile, vocabularyFile, targetVocabularyFile, tokenizerConfigFile, generationFile}

// A Tokenizer gives the ids that transformers' MarianTokenizer gives with split_special_tokens,
// under which a literal </s> is plain text. Goroutines may share it.
type Tokenizer struct {
	Sides [2]Side   // source and target
	Langs [2]string // as the folder names them, if it does
	Generation

	files map[string][]byte
}

// A Side is one language's SentencePiece model, with the vocabulary that numbers its pieces.
type Side struct {
	pieces *sentencepiece.Model
	*vocabulary
}

type vocabulary struct {
	ids     map[string]int32 // of text, so without the special pieces
	names   []string         // empty for a row of the embeddings that has no piece
	special map[int32]bool
	unknown int32
}

// ReadTokenizer reads the tokeniser of a model whose source and target embeddings have that many rows.
func ReadTokenizer(dir string, sizes [2]int) (t *Tokenizer, err error) {
	t = &Tokenizer{files: map[string][]byte{}}
	if t.Generation, err = readGeneration(dir, sizes[1]); err != nil {
		return nil, err
	}
	separate, err := t.readSettings(dir)
	if err != nil {
		return nil, err
	}
	for i, name := range []string{sourceModelFile, targetModelFile} {
		if t.files[name], err = corpus.ReadFile(filepath.Join(dir, name)); err != nil {
			return nil, err
		}
		if t.Sides[i].pieces, err = sentencepiece.Parse(t.files[name]); err != nil {
			return nil, fault.Input("%s: %w", filepath.Join(dir, name), err)
		}
	}
	source, target := &t.Sides[0], &t.Sides[1]
	source.vocabulary, err = t.readVocabulary(dir, vocabularyFile, sizes[0])
	switch {
	case err != nil:
	case separate:
		target.vocabulary, err = t.readVocabulary(dir, targetVocabularyFile, sizes[1])
	case sizes[0] != sizes[1]:
		target.vocabulary, err = t.readVocabulary(dir, vocabularyFile, sizes[1])
	default:
		target.vocabulary = source.vocabulary
	}
	return t, err
}

// readSettings reads tokenizer_config.json, which may be absent, and reports whether the target has its own vocabulary.
func (t *Tokenizer) readSettings(dir string) (separate bool, err error) {
	var c struct {
		Source   string `json:"source_lang"`
		Target   string `json:"target_lang"`
		Separate bool   `json:"separate_vocabs"`
		Added    map[string]struct {
			Content string
			Special bool
		} `json:"added_tokens_decoder"`
	}
	path := filepath.Join(dir, tokenizerConfigFile)
	text, err := readJSON(path, &c)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	for _, token := range c.Added {
		if !token.Special {
			return false, fault.Input("%s: tokens added to the tokeniser, such as %q, are not supported", path, token.Content)
		}
	}
	t.files[tokenizerConfigFile], t.Langs = text, [2]string{c.Source, c.Target}
	return c.Separate, nil
}

func (t *Tokenizer) readVocabulary(dir, name string, size int) (v *vocabulary, err error) {
	path := filepath.Join(dir, name)
	v = &vocabulary{}
	if t.files[name], err = readJSON(path, &v.ids); err != nil {
		return nil, err
	}
	if size < 1 || size > MaxVocabulary {
		return nil, fault.Input("%s: a vocabulary cannot have %d pieces", dir, size)
	}
	v.names = make([]string, size)
	for piece, id := range v.ids {
		if id < 0 || int(id) >= size {
			return nil, fault.Input("%s: %q has id %d, but the model has %d embeddings", path, piece, id, size)
		}
		v.names[id] = max(v.names[id], piece) // whatever the map's order
	}
	unknown, found := v.ids[Unknown]
	if eos, ends := v.ids[end]; !found || !ends || eos != t.EOS {
		return nil, fault.Input("%s must hold %s, and %s with the model's id for it, %d", path, Unknown, end, t.EOS)
	}
	v.unknown, v.special = unknown, map[int32]bool{}
	for _, piece := range []string{Unknown, end, "<pad>"} {
		if id, found := v.ids[piece]; found {
			v.special[id] = true
			delete(v.ids, piece)
		}
	}
	return v, nil
}

// Save writes the tokeniser's files as they were read, and the settings for search.
func (t *Tokenizer) Save(dir string) error {
	err := atomicfile.WriteJSON(filepath.Join(dir, generationFile), t.settings)
	for name, content := range t.files {
		err = errors.Join(err, atomicfile.Write(filepath.Join(dir, name), func(w io.Writer) error {
			_, err := w.Write(content)
			return err
		}))
	}
	return err
}

// Size is the number of ids.
func (s Side) Size() int { return len(s.names) }

// Names returns a distinct name for each id.
func (s Side) Names() []string {
	names := make([]string, len(s.names))
	for id, name := range s.names {
		if names[id] = name; name == "" {
			names[id] = fmt.Sprintf("<unused %d>", id)
		}
	}
	return names
}

// Tag returns the tag that starts a line, such as >>de<<, which tells a multilingual model what to write.
func (s Side) Tag(line string) string {
	if end := strings.Index(line, "<<"); end >= 0 && strings.HasPrefix(line, ">>") {
		return line[:end+2]
	}
	return ""
}

// Encode appends the ids of a line to dst, without an EOS.
func (s Side) Encode(dst []int32, line string) []int32 {
	tag := s.Tag(line)
	if tag != "" {
		dst = append(dst, s.id(tag))
	}
	for _, piece := range s.pieces.Encode(line[len(tag):]) {
		dst = append(dst, s.id(piece))
	}
	return dst
}

func (s Side) id(piece string) int32 {
	if id, found := s.ids[piece]; found {
		return id
	}
	return s.unknown
}

// Decode returns one line of text for ids. The special ones, that of unknown text included, are dropped.
func (s Side) Decode(ids []int32) string {
	pieces := make([]string, 0, len(ids))
	for _, id := range ids {
		if !s.special[id] {
			pieces = append(pieces, s.names[id])
		}
	}
	return strings.TrimSpace(strings.ReplaceAll(s.pieces.Decode(pieces), "\n", " "))
}
