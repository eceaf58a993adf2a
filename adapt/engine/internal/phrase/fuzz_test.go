package phrase

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/damage"
	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/seq"
)

// FuzzFolder checks that a damaged folder whose checksums are right is refused, or else translates.
func FuzzFolder(f *testing.F) {
	pairs := [][2]string{{"Das Haus ist alt.", "The house is old."}, {"Das Haus", "The house"}, {"Ist es „alt“?", "Is it “old”?"}}
	m, err := Train(f.Context(), TrainOptions{Langs: [2]string{"de", "en"}, Train: seq.Of(pairs...), Threads: 1})
	require.NoError(f, err)
	dir := f.TempDir()
	require.NoError(f, m.Save(dir))
	tableSum := regexp.MustCompile(`"crc32": \d+`)
	damage.Fuzz(f, []damage.Files{damage.Read(f, dir)}, func(t *testing.T, files damage.Files) {
		files[configFile] = tableSum.ReplaceAll(files[configFile], fmt.Appendf(nil, `"crc32": %d`, crc32.ChecksumIEEE(files[tableFile])))
		body := files[languageFile][:max(len(files[languageFile])-crc32.Size, 0)]
		files[languageFile] = binary.LittleEndian.AppendUint32(body, crc32.ChecksumIEEE(body))
		m, err := Load(files.Write(t, dir))
		if err != nil {
			require.ErrorIs(t, err, fault.ErrInput)
			return
		}
		o := Options{Beam: m.Beam, NBest: 2, Threads: 1, Glossary: [][2]string{{"neu", "brand new"}}}
		lists, err := m.NewTranslator(o).Translate(t.Context(), []string{pairs[0][0], pairs[2][0], "Es ist neu. DAS Boot"})
		require.NoError(t, err)
		for _, list := range lists {
			require.NotEmpty(t, list)
			require.NotContains(t, list[0].Text, "\n")
		}
	})
}
