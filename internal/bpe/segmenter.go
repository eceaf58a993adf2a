package bpe

import (
	"regexp"
	"strings"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/wordid"
)

// A Segmenter rewrites lines as subwords between spaces, and back. Each goroutine needs its own.
type Segmenter interface {
	// Split appends the subwords of a line to dst.
	Split(dst []byte, line string) ([]byte, error)
	// Join appends the line that Split made these subwords from.
	Join(dst []byte, subwords string) ([]byte, error)
	// Another returns a segmenter like this one, for another goroutine.
	Another() Segmenter
}

// jsonStart cannot match codes, whose first merge joins two single characters.
var jsonStart = regexp.MustCompile(`^\s*\{\s*"\w`)

// Open reads a file that [Model.Save] wrote, or a codes file of subword-nmt.
func Open(path string) (Segmenter, error) {
	data, err := corpus.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if !jsonStart.Match(data) {
		return parseCodes(path, string(data))
	}
	model, err := parseModel(path, data)
	if err != nil {
		return nil, err
	}
	names := model.Names()
	short := make([]shortName, len(names))
	for id, name := range names {
		if len(name) < len(short[id].text) {
			short[id].length = uint8(copy(short[id].text[:], name+" "))
		}
	}
	return &namedPieces{encoder: model.NewEncoder(), names: names, short: short}, nil
}

// A shortName is a name and a space, padded so that a copy needs no loop. Its length is 0 if they do not fit.
type shortName struct {
	text   [16]byte
	length uint8
}

// namedPieces writes a model's ids as their names.
type namedPieces struct {
	encoder *Encoder
	names   []string
	short   []shortName
	index   wordid.Vocabulary // of the names, once Join needs it
	ids     []int32
}

func (s *namedPieces) Another() Segmenter {
	return &namedPieces{encoder: s.encoder.model.NewEncoder(), names: s.names, short: s.short}
}

func (s *namedPieces) Split(dst []byte, line string) ([]byte, error) {
	s.ids = s.encoder.Encode(s.ids[:0], line)
	for _, id := range s.ids {
		if name, end := &s.short[id], len(dst); name.length > 0 && cap(dst)-end >= len(name.text) {
			*(*[16]byte)(dst[end : end+16]) = name.text
			dst = dst[:end+int(name.length)]
		} else {
			dst = append(append(dst, s.names[id]...), ' ')
		}
	}
	return dst[:len(dst)-min(len(s.ids), 1)], nil
}

func (s *namedPieces) Join(dst []byte, subwords string) ([]byte, error) {
	if s.index.Words == nil {
		s.index.AppendIDs(nil, s.names)
	}
	s.ids = s.ids[:0]
	for name := range strings.FieldsSeq(subwords) {
		id := s.index.Find(name)
		if id < 0 {
			return nil, fault.Input("%.40q is not in this vocabulary; undo takes what apply printed with the same one", name)
		}
		s.ids = append(s.ids, id)
	}
	return append(dst, s.encoder.model.Decode(s.ids)...), nil
}
