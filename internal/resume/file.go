package resume

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"
	"unsafe"

	"github.com/godali/godali/internal/raw"
)

// A file is this header, a state's values as they lie in memory, and the CRC-32 of both.
// Raise the version whenever any state changes its parts or their types.
const header = "godali resume 1\n"

var errUnusable = errors.New("damaged or of another version")

// A State passes each part of a loop's state to [Value], [Slice] or [Slices], which save or restore it.
// The parts are made of numbers of fixed size.
type State func(*File)

// A File is being saved or loaded.
type File struct {
	w    io.Writer // nil when loading
	r    io.Reader
	left int64 // bytes to load
	err  error
}

// Loading reports whether the state is being restored.
func (f *File) Loading() bool { return f.w == nil }

// Fail abandons the file, unless err is nil.
func (f *File) Fail(err error) {
	if f.err == nil {
		f.err = err
	}
}

// Value saves or restores a number, or an array or struct of them.
func Value[T any](f *File, value *T) { transfer(f, unsafe.Slice(value, 1)) }

// Slice saves or restores a slice, into its own memory if that is enough.
func Slice[T any](f *File, values *[]T) {
	resize(f, values, int64(unsafe.Sizeof(*new(T))))
	transfer(f, *values)
}

// Slices saves or restores a slice of slices.
func Slices[Rows ~[]Row, Row ~[]T, T any](f *File, rows *Rows) {
	all := []Row(*rows)
	resize(f, &all, 8)
	for i := range all {
		row := []T(all[i])
		Slice(f, &row)
		all[i] = row
	}
	*rows = all
}

// resize saves or restores the length of a slice, whose elements each take at least so many bytes of the file.
func resize[T any](f *File, values *[]T, bytes int64) {
	n := int64(len(*values))
	if Value(f, &n); !f.Loading() || f.err != nil {
		return
	}
	if n < 0 || n > f.left/bytes {
		f.Fail(io.ErrUnexpectedEOF)
		return
	}
	*values = slices.Grow((*values)[:0], int(n))[:n]
}

func transfer[T any](f *File, values []T) {
	if f.err != nil || len(values) == 0 {
		return
	}
	if binary.Size(&values[0]) < 0 {
		panic(fmt.Sprintf("resume: %T is not made of numbers of fixed size", values[0]))
	}
	data := raw.Bytes(values)
	if f.Loading() {
		_, f.err = io.ReadFull(f.r, data)
		f.left -= int64(len(data))
	} else {
		_, f.err = f.w.Write(data)
	}
}

func write(w io.Writer, state State) error {
	sum := crc32.NewIEEE()
	f := &File{w: io.MultiWriter(w, sum)}
	transfer(f, []byte(header))
	state(f)
	Value(f, new(sum.Sum32()))
	return f.err
}

// read touches the state only once it has seen that the whole file is sound.
func read(file *os.File, state State) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	end, sum := info.Size()-crc32.Size, crc32.NewIEEE()
	if end < int64(len(header)) {
		return errUnusable
	}
	var first [len(header)]byte
	var last [crc32.Size]byte
	_, errFirst := file.ReadAt(first[:], 0)
	_, errLast := file.ReadAt(last[:], end)
	_, err = io.Copy(sum, io.NewSectionReader(file, 0, end))
	if err = errors.Join(errFirst, errLast, err); err != nil {
		return err
	}
	if string(first[:]) != header || binary.NativeEndian.Uint32(last[:]) != sum.Sum32() {
		return errUnusable
	}
	f := &File{left: end - int64(len(header))}
	f.r = bufio.NewReader(io.NewSectionReader(file, int64(len(header)), f.left))
	if state(f); f.left != 0 {
		f.Fail(errors.New("it holds more than was asked for"))
	}
	if f.err != nil {
		return fmt.Errorf("cannot resume from %s, which may be deleted: %w", file.Name(), f.err)
	}
	return nil
}
