package adapt

import (
	"encoding/json"
	"fmt"
)

// A shelf holds what the runs of one process share: copies of the input, and what was worked out from them.
type shelf struct {
	dir    string // is removed at the end
	count  int
	kept   map[string]any
	failed map[string]error // by a stage's folder, so that no other cell spends time on it
}

func newShelf(dir string) *shelf {
	return &shelf{dir: dir, kept: map[string]any{}, failed: map[string]error{}}
}

func (s *shelf) newPrefix() string {
	s.count++
	return fmt.Sprintf("%s/%d", s.dir, s.count)
}

// once returns what build first gave for this type and key. As in a stage's inputs, an artifact stands for its contents.
func once[T any](s *shelf, key any, build func() (T, error)) (value T, err error) {
	encoded, err := json.Marshal(key)
	if err != nil {
		return value, err
	}
	id := fmt.Sprintf("%T %s", value, encoded)
	if kept, ok := s.kept[id]; ok {
		return kept.(T), nil
	}
	if value, err = build(); err == nil {
		s.kept[id] = value
	}
	return value, err
}
