package ngram

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/raw"
)

// A file is a header; the words in the order of their ids, each after its length as a varint;
// the cells, three 32-bit fields each; and the CRC-32 of all that. Numbers are little-endian.
type header struct {
	Magic                 [12]byte
	Version, Begin, Cells uint32
	WordBytes             uint64
}

const (
	version    = 1
	cellBytes  = 12
	chunkItems = 1 << 13
)

var (
	magic      = [12]byte([]byte("godali-ngram"))
	errDamaged = fault.Input("the n-gram model is damaged or cut short")
)

// Save writes the model in the form that Load reads.
func (m *Model) Save(w io.Writer) error {
	var spelt []byte
	for _, word := range m.words.Words {
		spelt = append(binary.AppendUvarint(spelt, uint64(len(word))), word...)
	}
	sum := crc32.NewIEEE()
	out := bufio.NewWriterSize(io.MultiWriter(w, sum), chunkItems*cellBytes) // keeps the first error for Flush
	_ = binary.Write(out, binary.LittleEndian, header{magic, version, m.begin.head, uint32(len(m.cells)), uint64(len(spelt))})
	_, _ = out.Write(spelt)
	_, _ = out.Write(raw.Bytes(m.cells))
	if err := out.Flush(); err != nil {
		return err
	}
	return binary.Write(w, binary.LittleEndian, sum.Sum32())
}

// Load reads a model that Save wrote, and nothing past its end. Anything else is bad input.
func Load(r io.Reader) (*Model, error) {
	m, err := load(r)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errDamaged
	}
	return m, err
}

func load(r io.Reader) (*Model, error) {
	sum := crc32.NewIEEE()
	in := io.TeeReader(r, sum)
	var h header
	switch err := binary.Read(in, binary.LittleEndian, &h); {
	case err != nil:
		return nil, err
	case h.Magic != magic:
		return nil, fault.Input("this is not an n-gram model of godali")
	case h.Version != version:
		return nil, fault.Input("the n-gram model has format version %d, and this godali reads version %d", h.Version, version)
	}
	spelt, err := io.ReadAll(io.LimitReader(in, int64(h.WordBytes)))
	if err != nil {
		return nil, err
	}
	m := &Model{begin: State{h.Begin}}
	if m.cells, err = readCells(in, int(h.Cells)); err != nil {
		return nil, err
	}
	var want uint32
	if err := binary.Read(r, binary.LittleEndian, &want); err != nil {
		return nil, err
	}
	if want != sum.Sum32() || !m.setWords(spelt) || !m.sound() {
		return nil, errDamaged
	}
	return m, nil
}

// readCells believes n only as far as 16 times what it has read.
func readCells(r io.Reader, n int) ([]cell, error) {
	var cells []cell
	for len(cells) < n {
		if len(cells) == cap(cells) {
			room := n
			for room > max(16*len(cells), chunkItems) {
				room = (room + 15) / 16
			}
			cells = append(make([]cell, 0, room), cells...)
		}
		end := min(cap(cells), len(cells)+chunkItems)
		if _, err := io.ReadFull(r, raw.Bytes(cells[len(cells):end])); err != nil {
			return nil, err
		}
		cells = cells[:end]
	}
	return cells, nil
}

// setWords reports whether spelt is a list of different words.
func (m *Model) setWords(spelt []byte) bool {
	for len(spelt) > 0 {
		length, size := binary.Uvarint(spelt)
		if size <= 0 || length > uint64(len(spelt)-size) {
			return false
		}
		if known := len(m.words.Words); int(m.words.ID(string(spelt[size:][:length]))) != known {
			return false
		}
		spelt = spelt[size+int(length):]
	}
	return true
}

// sound reports whether every query stays inside the cells, ends, and gives a finite score.
func (m *Model) sound() bool {
	if len(m.cells) == 0 || int(m.cells[0].word) != int(firstWord)+len(m.words.Words) {
		return false
	}
	heads := make([]uint64, len(m.cells)/64+1)
	for at := 0; at < len(m.cells); {
		head := m.cells[at]
		if head.word < 1 || int(head.word) >= len(m.cells)-at || at > 0 && int(head.next) >= at {
			return false
		}
		heads[at/64] |= 1 << (at % 64)
		at += 1 + int(head.word)
	}
	isHead := func(at uint32) bool { return int(at) < len(m.cells) && heads[at/64]>>(at%64)&1 == 1 }
	for _, c := range m.cells {
		if inRange := -100 < c.log10 && c.log10 <= 0; !inRange || !isHead(c.next) {
			return false
		}
	}
	return isHead(m.begin.head)
}
