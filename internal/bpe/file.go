package bpe

import (
	"encoding/json"
	"io"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

// FileName is the name of the vocabulary in a model folder.
const FileName = "tokenizer.json"

const (
	formatName    = "godali-bpe"
	formatVersion = 2 // adds "folded"
)

// spec is all that defines a vocabulary.
type spec struct {
	Folded   bool        `json:"folded,omitempty"`
	Alphabet string      `json:"alphabet"`
	Merges   [][2]string `json:"merges"`
}

type file struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Size    int    `json:"size"`
	spec
}

// Save writes the model as JSON. Equal models give equal bytes.
func (m *Model) Save(w io.Writer) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(file{Format: formatName, Version: formatVersion, Size: m.Size(), spec: m.spec})
}

// Load reads a file that Save wrote.
func Load(path string) (*Model, error) {
	data, err := corpus.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseModel(path, data)
}

func parseModel(path string, data []byte) (*Model, error) {
	var f file
	err := json.Unmarshal(data, &f)
	switch {
	case f.Format == formatName && (f.Version < 1 || f.Version > formatVersion):
		return nil, fault.Input("%s: subword vocabulary of version %d; this godali reads versions 1 to %d", path, f.Version, formatVersion)
	case err != nil:
		return nil, fault.Input("%s: damaged, or not a godali subword vocabulary: %w", path, err)
	case f.Format != formatName:
		return nil, fault.Input("%s: not a godali subword vocabulary: its format is not %q", path, formatName)
	}
	m, err := newModel(f.spec)
	if err != nil {
		return nil, fault.Input("%s: damaged subword vocabulary: %w", path, err)
	}
	if m.Size() != f.Size {
		return nil, fault.Input("%s: damaged subword vocabulary: it holds %d pieces and says %d", path, m.Size(), f.Size)
	}
	return m, nil
}
