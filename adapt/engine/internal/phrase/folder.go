package phrase

import (
	"bufio"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/ngram"
	"github.com/godali/godali/internal/raw"
)

const (
	configFile    = "config.json"
	tableFile     = "phrases.bin"
	languageFile  = "ngrams.bin"
	formatName    = "godali-phrase-model"
	formatVersion = 1

	maxBeam = 200
)

// Config is what a model folder says of its model.
type Config struct {
	Format          string             `json:"format"`
	Version         int                `json:"version"`
	Langs           [2]string          `json:"langs"`
	Beam            int                `json:"beam"`
	DistortionLimit int32              `json:"distortion_limit"`
	Longest         [2]int32           `json:"longest_phrase"` // of the source and the target, in words
	Style           style              `json:"style"`
	Weights         map[string]float32 `json:"weights"`
	Table           layout             `json:"table"`
	Training        Summary            `json:"training"`
}

// A layout describes the table's file, which holds its arrays end to end, little-endian as they are in memory.
type layout struct {
	Sources   uint32 `json:"source_phrases"`
	Entries   uint32 `json:"phrase_pairs"`
	Words     uint32 `json:"words"`
	FormBytes uint32 `json:"form_bytes"` // of the forms, with line feeds between them
	CRC       uint32 `json:"crc32"`
}

func (l layout) size() int64 {
	return 8*int64(l.Sources) + 4*(int64(l.Sources)+1) + int64(unsafe.Sizeof(entry{}))*int64(l.Entries) + 4*int64(l.Words) + int64(l.FormBytes)
}

func (t *table) sections(forms []byte) [][]byte {
	return [][]byte{raw.Bytes(t.sources), raw.Bytes(t.starts), raw.Bytes(t.entries), raw.Bytes(t.text), forms}
}

// Holds reports whether a folder says that it holds a phrase-based model, sound or not.
func Holds(dir string) bool {
	text, _ := corpus.ReadFile(filepath.Join(dir, configFile))
	return strings.Contains(string(text), `"`+formatName+`"`)
}

// ReadConfig reads the description of the model in a folder.
func ReadConfig(dir string) (c Config, _ error) {
	path := filepath.Join(dir, configFile)
	text, err := corpus.ReadFile(path)
	if err != nil {
		return c, fault.Input("%s is not a model folder: %w", dir, err)
	}
	switch err := json.Unmarshal(text, &c); {
	case c.Format == formatName && c.Version > formatVersion:
		return c, fault.NewerFormat(path, c.Version)
	case err != nil:
		return c, fault.Input("%s: %w", path, err)
	case c.Format != formatName || c.Version < 1:
		return c, fault.Input("%s does not describe a phrase-based model", path)
	case c.Beam < 1 || c.Beam > maxBeam || c.DistortionLimit < 0 || c.DistortionLimit > maxDistortion || c.Longest[0] < 1 || c.Longest[0] > maxPhrase:
		return c, fault.Input("%s: the beam must be 1 to %d, the distortion limit 0 to %d and the longest phrase 1 to %d", path, maxBeam, maxDistortion, maxPhrase)
	}
	const heaviest = 1e6
	for _, name := range featureNames {
		if w, found := c.Weights[name]; !found || len(c.Weights) != features || math.Abs(float64(w)) > heaviest {
			return c, fault.Input("%s: there must be a weight within ±%g for each of %s, and no other", path, heaviest, strings.Join(featureNames[:], ", "))
		}
	}
	return c, nil
}

// CheckDestination refuses a folder that cannot be written, or that holds anything but a phrase-based model.
func CheckDestination(dir string) error {
	if entries, _ := os.ReadDir(dir); len(entries) > 0 && !Holds(dir) {
		return fault.Input("%s holds files that are not a phrase-based model: choose another folder", dir)
	}
	return atomicfile.CheckDir(dir, configFile, tableFile, languageFile)
}

// Save writes a model folder.
func (m *Model) Save(dir string) error {
	if err := CheckDestination(dir); err != nil {
		return err
	}
	forms := make([]string, len(m.forms))
	for id := range forms {
		forms[id] = m.forms[id].form()
	}
	c, t, spelt := m.Config, m.table, []byte(strings.Join(forms, "\n"))
	c.Format, c.Version, c.Weights = formatName, formatVersion, map[string]float32{}
	c.Table = layout{Sources: uint32(len(t.sources)), Entries: uint32(len(t.entries)), Words: uint32(len(t.text)), FormBytes: uint32(len(spelt))}
	for i, name := range featureNames {
		c.Weights[name] = m.weights[i]
	}
	return atomicfile.WriteDir(dir, func(tmp string) error {
		err := atomicfile.Write(filepath.Join(tmp, tableFile), func(w io.Writer) error {
			for _, section := range t.sections(spelt) {
				c.Table.CRC = crc32.Update(c.Table.CRC, crc32.IEEETable, section)
				if _, err := w.Write(section); err != nil {
					return err
				}
			}
			return nil
		})
		return errors.Join(err, atomicfile.Write(filepath.Join(tmp, languageFile), m.language.Save), atomicfile.WriteJSON(filepath.Join(tmp, configFile), c))
	})
}

// Load reads a model folder.
func Load(dir string) (_ *Model, err error) {
	m := new(Model)
	if m.Config, err = ReadConfig(dir); err != nil {
		return nil, err
	}
	for i, name := range featureNames {
		m.weights[i] = m.Weights[name]
	}
	var forms []string
	var languageErr error
	var reading sync.WaitGroup
	reading.Go(func() {
		languageErr = readFile(filepath.Join(dir, languageFile), func(file *os.File) (err error) {
			m.language, err = ngram.Load(bufio.NewReader(file))
			return err
		})
	})
	err = readFile(filepath.Join(dir, tableFile), func(file *os.File) (err error) {
		m.table, forms, err = readTable(file, m.Table)
		return err
	})
	reading.Wait()
	if err = errors.Join(err, languageErr); err != nil {
		return nil, err
	}
	m.setForms(forms)
	return m, nil
}

func readFile(path string, read func(*os.File) error) error {
	file, err := os.Open(path)
	if err != nil {
		return fault.Input("%w", err)
	}
	defer file.Close()
	if err := read(file); err != nil {
		return fault.Input("%s: %w", path, err)
	}
	return nil
}

func readTable(file *os.File, l layout) (*table, []string, error) {
	damaged := errors.New("the phrase table is damaged, or is not the one that " + configFile + " describes")
	if info, err := file.Stat(); err != nil || info.Size() != l.size() {
		return nil, nil, errors.Join(err, damaged)
	}
	t := &table{make([]uint64, l.Sources), make([]uint32, int(l.Sources)+1), make([]entry, l.Entries), make([]int32, l.Words)}
	spelt, sum := make([]byte, l.FormBytes), uint32(0)
	for _, section := range t.sections(spelt) {
		if _, err := io.ReadFull(file, section); err != nil {
			return nil, nil, err
		}
		sum = crc32.Update(sum, crc32.IEEETable, section)
	}
	forms := strings.Split(string(spelt), "\n")
	if sum != l.CRC || !slices.IsSorted(t.starts) || t.starts[l.Sources] != l.Entries ||
		slices.ContainsFunc(t.entries, func(e entry) bool { return e.at < 0 || int(e.at)+int(e.length) > len(t.text) }) ||
		slices.ContainsFunc(t.text, func(form int32) bool { return form < 0 || int(form) >= len(forms) }) {
		return nil, nil, damaged
	}
	return t, forms, nil
}
