package vectors

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/floats"
)

// isWord2Vec tells word2vec's binary format from text by the start of a file, as both have the same header.
// A file is binary if its first row is not a line of numbers and it has bytes that text would not.
func isWord2Vec(head []byte) bool {
	header, body, _ := bytes.Cut(head, []byte("\n"))
	_, dim, isHeader := parseHeader(header)
	if !isHeader || dim < 1 || dim > MaxDim {
		return false
	}
	_, values, _ := bytes.Cut(body, []byte(" "))
	line, _, _ := bytes.Cut(values, []byte("\n"))
	numbers := fields(bytes.TrimRight(line, blanks))
	if len(numbers) == dim && !slices.ContainsFunc(numbers, isNotNumber) {
		return false
	}
	firstRow := values[:min(4*dim, len(values))]
	for at := 0; at < len(firstRow); {
		c, size := utf8.DecodeRune(values[at:])
		if at += size; c == utf8.RuneError && size == 1 {
			return true
		}
	}
	return slices.ContainsFunc(values, func(c byte) bool { return c < '\t' })
}

func isNotNumber(field []byte) bool {
	_, err := strconv.ParseFloat(string(field), 32)
	return errors.Is(err, strconv.ErrSyntax)
}

// readWord2Vec reads the header line, then for each row a word, a space, its float32 values and perhaps an LF.
func readWord2Vec(in *input, maxWords int) (*Vectors, error) {
	header, err := in.appendUntil(nil, '\n')
	if err != nil {
		return nil, err
	}
	promised, dim, _ := parseHeader(header)
	rows := min(promised, maxWords)
	sure, err := in.holds(rows, len(" ")+4*dim)
	if err = cmp.Or(err, in.checkRows(rows)); err != nil {
		return nil, in.explain(err, promised, dim)
	}
	var list vocabulary
	var word []byte
	values, format := newStore(rows, dim, sure), littleFloat32s()
	for list.rows() < promised && len(list.words) < maxWords {
		if word, err = in.appendUntil(word[:0], ' '); err != nil {
			return nil, in.explain(err, promised, dim)
		}
		word := string(bytes.TrimPrefix(word, []byte("\n")))
		row := values.extend(dim)
		if err := format.read(in, row); err != nil {
			return nil, in.explain(err, promised, dim)
		}
		if at := floats.FirstNotFinite(row); at >= 0 {
			return nil, fault.Input("%s: row %d, %.40q: value %d is not a finite number", in.path, list.rows()+1, word, at+1)
		}
		if !list.add(word) {
			values.data = values.data[:len(values.data)-dim]
		}
	}
	if len(list.words) < maxWords {
		rest, err := in.Peek(bufferSize)
		if len(bytes.TrimSpace(rest)) > 0 {
			return nil, fault.Input("%s: more follows the %d x %d binary values that the header promises", in.path, promised, dim)
		}
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
	}
	return list.vectors(in, values.data, dim)
}
