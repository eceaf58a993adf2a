package gonmt

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/damage"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/internal/seq"
	"github.com/godali/godali/native"
)

// mended lets damage through: it hides each safetensors file's checksum, and corrects the length of its header.
func mended(files damage.Files) damage.Files {
	for name, file := range files {
		if !strings.HasSuffix(name, checkpointSuffix) || len(file) < 8 {
			continue
		}
		file = bytes.Replace(file, []byte(`"crc32"`), []byte(`"other"`), 1)
		if header := json.NewDecoder(bytes.NewReader(file[8:])); header.Decode(new(json.RawMessage)) == nil {
			data := bytes.TrimLeft(file[8+header.InputOffset():], " ")
			binary.LittleEndian.PutUint64(file, uint64(len(file)-8-len(data)))
		}
		files[name] = file
	}
	return files
}

// refusedOrTranslates loads a folder in a precision that its damage picks, and searches with it.
func refusedOrTranslates(t *testing.T, device *native.Device, dir string, files damage.Files) {
	precisions := []string{"fp32", "bf16"}
	if device.Info().Int8() {
		precisions = append(precisions, "int8")
	}
	m, err := LoadAs(device, dir, precisions[len(files[configFile])%len(precisions)])
	if err != nil {
		require.ErrorIs(t, err, fault.ErrInput)
		return
	}
	defer m.Close()
	lines, answers := []string{"eins", "", "Fünf 中 zwei"}, 0
	for _, err := range m.Search(t.Context(), seq.Of(lines...), TranslateOptions{Beam: 2, Batch: 2, LengthCap: 1, Glossary: [][2]string{{"zwei", "two"}}}) {
		if err != nil {
			require.True(t, errors.Is(err, fault.ErrInput) || strings.Contains(err.Error(), "no finite score"), "%v", err)
			return
		}
		answers++
	}
	require.Len(t, lines, answers)
}

func smallestOptions(tb testing.TB) TrainOptions {
	o := quickOptions(tb, 0)
	o.Train, o.Dev = seq.Of(counting(8, 1)...), seq.Of(counting(2, 2)...)
	o.Recipe.Shape = Shape{EncoderLayers: 1, DecoderLayers: 1, Width: 8, FeedForward: 8, Heads: 1}
	o.Recipe.BatchTokens, o.Recipe.Tokens = 16, 48
	return o
}

func FuzzModelFolder(f *testing.F) {
	device, tagged, recurrent, imported := openDevice(f, 1), smallestOptions(f), smallestOptions(f), filepath.Join(f.TempDir(), "imported")
	tagged.Domain, tagged.Mix = "law", []Corpus{{Name: "law", Pairs: tagged.Train, Domain: "law"}}
	recurrent.Recipe.Shape = Shape{
		Recurrent: true, EncoderLayers: 1, DecoderLayers: 1, Width: 8, SeparateVocabularies: true,
		Embedding: 6, EncoderWidth: 8, Attention: 8, Readout: 6, Maxout: true,
	}
	for _, o := range []TrainOptions{tagged, recurrent} {
		_, err := Train(f.Context(), device, o)
		require.NoError(f, err)
	}
	require.NoError(f, Import(f.Context(), "testdata/marian/separate", imported, [2]string{}))
	folders := []damage.Files{damage.Read(f, tagged.Out), damage.Read(f, recurrent.Out), damage.Read(f, imported)}
	damage.Fuzz(f, folders, func(t *testing.T, files damage.Files) {
		dir := mended(files).Write(t, t.TempDir())
		refusedOrTranslates(t, device, dir, files)
		if _, err := readFolder(dir); err != nil { // as fine-tuning and export read it
			require.ErrorIs(t, err, fault.ErrInput)
		}
	})
}

func FuzzMarianFolder(f *testing.F) {
	device := openDevice(f, 1)
	folders := []damage.Files{damage.Read(f, "testdata/marian/joint"), damage.Read(f, "testdata/marian/separate")}
	damage.Fuzz(f, folders, func(t *testing.T, files damage.Files) {
		out := filepath.Join(t.TempDir(), "model")
		if err := Import(t.Context(), mended(files).Write(t, t.TempDir()), out, [2]string{}); err != nil {
			require.ErrorIs(t, err, fault.ErrInput)
			return
		}
		refusedOrTranslates(t, device, out, files)
	})
}

// FuzzCheckpoint checks that a run passes over a damaged checkpoint, or goes on from it to an end.
func FuzzCheckpoint(f *testing.F) {
	device, o := openDevice(f, 1), smallestOptions(f)
	ctx, cancel := context.WithCancel(f.Context())
	defer cancel()
	_, err := Train(progress.With(ctx, cancelOn{"step 0:", cancel}), device, o)
	require.ErrorIs(f, err, context.Canceled)
	saves := o.Out + ".checkpoints"
	damage.Fuzz(f, []damage.Files{damage.Read(f, saves)}, func(t *testing.T, files damage.Files) {
		require.NoError(t, errors.Join(os.RemoveAll(saves), os.RemoveAll(o.Out)))
		mended(files).Write(t, saves)
		if _, err := Train(t.Context(), device, o); err != nil {
			require.Regexp(t, "not finite|NaN", err.Error())
		}
	})
}
