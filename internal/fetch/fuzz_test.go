package fetch

import (
	"bytes"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// FuzzArchive checks that an archive writes nothing but its notices, whatever it names its members.
func FuzzArchive(f *testing.F) {
	f.Add(zipOf(f, "../README", "about", "@LICENSE", "README", "A.de", "Tür\n", "/A.en", "door\n"))
	f.Add(zipOf(f, "a/LICENSE", "terms", "A.de", "", "A.en", ""))
	s := source{name: "A", stem: "A", url: new(url.URL), langs: [2]string{"de", "en"}}
	parent := f.TempDir()
	dir := filepath.Join(parent, "out")
	require.NoError(f, os.Mkdir(dir, 0o700))
	f.Fuzz(func(t *testing.T, archive []byte) {
		if pairs, err := s.unpack(t.Context(), bytes.NewReader(archive), int64(len(archive)), dir); err == nil {
			for pair, err := range pairs {
				if err != nil {
					break
				}
				require.NotContains(t, pair[0]+pair[1], "\n")
			}
		}
		require.Len(t, contents(t, parent), 1)
		for name := range contents(t, dir) {
			require.Contains(t, []string{"A.README", "A.LICENSE"}, name)
		}
	})
}
