package lexind

import (
	"cmp"
	"encoding/binary"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/shard"
)

// A storedMatch is a match as encoding/binary can read it.
type storedMatch struct {
	Source, Target int32
	Score          float32
}

func flatten(matches []match) []storedMatch {
	stored := make([]storedMatch, len(matches))
	for i, m := range matches {
		stored[i] = storedMatch{m.source, m.target, m.score}
	}
	return stored
}

func (q query) readMatches(f *shard.Folder, name string) (sides [2][]match, _ error) {
	words := [2]int{len(q.sources.rows), len(q.targets.rows)}
	r, err := f.Read(name)
	if err != nil {
		return sides, err
	}
	defer r.Close()
	for side := range sides {
		record, _, err := r.Next()
		stored := make([]storedMatch, len(record)/binary.Size(storedMatch{}))
		if err = cmp.Or(err, decode(record, stored, name)); err != nil {
			return sides, err
		}
		for _, m := range stored {
			if !isID(m.Source, words[side]) || !isID(m.Target, words[1-side]) {
				return sides, misfit(name)
			}
			sides[side] = append(sides[side], match{m.Source, m.Target, m.Score})
		}
	}
	return sides, nil
}

func encode(dst []byte, numbers any) []byte {
	dst, _ = binary.Append(dst, binary.LittleEndian, numbers) // fails only for other types
	return dst
}

func decode(record []byte, numbers any, name string) error {
	if n, err := binary.Decode(record, binary.LittleEndian, numbers); err != nil || n != len(record) {
		return misfit(name)
	}
	return nil
}

func misfit(name string) error {
	return fault.Input("%s does not fit these vectors: delete it and run that shard again", name)
}

func isID(id int32, words int) bool { return id >= 0 && int(id) < words }

// within reports whether the lists hold only cosines, and ids of so many words.
func (l lists) within(words int) bool {
	for at, id := range l.ids {
		if cosine := l.scores[at]; !isID(id, words) || !(max(cosine, -cosine) < 2) {
			return false
		}
	}
	return true
}

// writeRecords gives a part the slices that it lacks.
func writeRecords(w *shard.Writer, slices ...any) error {
	for _, numbers := range slices[min(w.Records(), len(slices)):] {
		if err := w.Add(encode(nil, numbers)); err != nil {
			return err
		}
	}
	return nil
}

func readRecords(f *shard.Folder, name string, slices ...any) error {
	r, err := f.Read(name)
	if err != nil {
		return err
	}
	defer r.Close()
	for _, numbers := range slices {
		record, _, err := r.Next()
		if err = cmp.Or(err, decode(record, numbers, name)); err != nil {
			return err
		}
	}
	return nil
}
