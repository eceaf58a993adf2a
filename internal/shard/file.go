package shard

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"math"
	"os"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/fault"
)

// A part's file is a header, as a line of JSON, and then records: a 64-bit length, that many bytes, and the CRC-32
// of all the file before it but the earlier CRCs. The length endMark, with no bytes, ends a finished part.
// Numbers are little-endian.
const (
	formatName    = "godali-shard"
	formatVersion = 1

	endMark    = math.MaxUint64
	framing    = 8 + 4
	headerRoom = 64 << 10
)

var (
	errUnfinished = errors.New("is unfinished")
	errDamaged    = errors.New("is damaged")
)

type header struct {
	Format     string   `json:"format"`
	Version    int      `json:"version"`
	Name       string   `json:"name"`
	Count      int      `json:"shards"`
	Arithmetic string   `json:"arithmetic"`
	Settings   Settings `json:"settings"`
}

// A position is the end of the header or of a record.
type position struct {
	records int
	offset  int64
	crc     uint32
}

func (p position) after(length, record []byte) position {
	crc := crc32.Update(crc32.Update(p.crc, crc32.IEEETable, length), crc32.IEEETable, record)
	return position{p.records + 1, p.offset + framing + int64(len(record)), crc}
}

func afterHeader(line []byte) position {
	return position{0, int64(len(line)), crc32.ChecksumIEEE(line)}
}

// A Reader reads a part's records in order.
type Reader struct {
	position
	header header
	path   string
	size   int64
	file   *os.File
	in     *bufio.Reader
}

type missingError string

func (e missingError) Error() string { return string(e) + " is missing" }
func (missingError) Unwrap() error   { return fs.ErrNotExist }

func openReader(path string) (*Reader, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Input("%w: run that shard", missingError(path))
	} else if err != nil {
		return nil, fault.Input("%w", err)
	}
	r := &Reader{path: path, file: file, in: bufio.NewReaderSize(file, headerRoom)}
	if err := r.readHeader(); err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *Reader) readHeader() error {
	info, err := r.file.Stat()
	if err != nil {
		return err
	}
	line, err := r.in.ReadSlice('\n')
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return err
	}
	h := &r.header
	err = cmp.Or(err, json.Unmarshal(line, h))
	if h.Format == formatName && h.Version != formatVersion {
		return fault.Input("%s has version %d, and this godali reads %d", r.path, h.Version, formatVersion)
	}
	if err != nil || h.Format != formatName || h.Count < 1 || h.Count > maxCount {
		return fault.Input("%s is not a shard, or its first line is damaged: move it away and run that shard again", r.path)
	}
	r.position, r.size = afterHeader(line), info.Size()
	return nil
}

// Next returns the next record, unless the part is at its end.
func (r *Reader) Next() (record []byte, ok bool, _ error) {
	var frame [framing]byte
	left := r.size - r.offset - framing
	if left < 0 {
		return nil, false, r.flawed(errUnfinished)
	}
	if _, err := io.ReadFull(r.in, frame[:8]); err != nil {
		return nil, false, r.flawed(err)
	}
	length := binary.LittleEndian.Uint64(frame[:])
	if ok = length != endMark; ok {
		if length > uint64(left) {
			return nil, false, r.flawed(errUnfinished)
		}
		record = make([]byte, length)
	}
	for _, b := range [][]byte{record, frame[8:]} {
		if _, err := io.ReadFull(r.in, b); err != nil {
			return nil, false, r.flawed(err)
		}
	}
	next := r.after(frame[:8], record)
	if next.crc != binary.LittleEndian.Uint32(frame[8:]) || !ok && left > 0 {
		return nil, false, r.flawed(errDamaged)
	}
	r.position = next
	return record, ok, nil
}

func (r *Reader) flawed(err error) error {
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF): // its task has just cut it back
		err = errUnfinished
	case !errors.Is(err, errUnfinished) && !errors.Is(err, errDamaged):
		return err
	}
	return fault.Input("%s %w: run that shard again", r.path, err)
}

// Close closes the part's file.
func (r *Reader) Close() { _ = r.file.Close() }

// A Writer adds records to a part. Each is on the disk, and outlives a kill, once Add returns.
type Writer struct {
	position
	file *os.File
}

// Records is how many the part has, with those that earlier runs left.
func (w *Writer) Records() int { return w.records }

// Add appends a record.
func (w *Writer) Add(record []byte) error { return w.add(uint64(len(record)), record) }

func (w *Writer) add(length uint64, record []byte) error {
	frame, offset := binary.LittleEndian.AppendUint64(nil, length), w.offset
	w.position = w.after(frame, record)
	for _, b := range [][]byte{frame, record, binary.LittleEndian.AppendUint32(nil, w.crc)} {
		if _, err := w.file.WriteAt(b, offset); err != nil {
			return err
		}
		offset += int64(len(b))
	}
	return w.file.Sync()
}

func create(path string, h header) (position, error) {
	line, err := json.Marshal(h)
	if err != nil {
		return position{}, err
	}
	line = append(line, '\n')
	return afterHeader(line), atomicfile.Write(path, func(w io.Writer) error {
		_, err := w.Write(line)
		return err
	})
}

// extend drops what a file holds past a position, and has build finish it from there.
func extend(path string, from position, build func(*Writer) error) (err error) {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, file.Close()) }()
	if err := file.Truncate(from.offset); err != nil {
		return err
	}
	w := &Writer{from, file}
	if err := build(w); err != nil {
		return err
	}
	return w.add(endMark, nil)
}
