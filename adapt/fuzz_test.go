package adapt

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/fault"
)

// FuzzExperimentFile checks that any settings, with sound corpora, are refused or give cells with distinct names.
func FuzzExperimentFile(f *testing.F) {
	f.Add(toySettings + "method = ['unadapted', 'dali+copy']\nlexicon-share = [0.5, 1]\n")
	f.Add("title = 'a'\nlangs = 'de-en'\nlowercase = true\nextra-mono = ['a,b']\ndomains.law = { train = 'x', test = ['y'] }\n" +
		"[[grid]]\nmethod = 'fine-tune'\nfrom = 'law'\nseed = [1, 2]\n[[grid]]\nmethod = 'dali'\ndomain = 'medical'\nglossary = 'g'\n")
	f.Add(toySettings + "method = 'copy'\n[slurm]\ntime = '1-2:30'\noptions = ['--qos=high']\n[slurm.gpu]\ngpus = 1\nsetup = 'a'\nwarning = 60\n")
	data := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		var cells []Cell
		d, err := readDesign(corpus.WithStdin(t.Context(), strings.NewReader(text+toyCorpora)), "-", data)
		if err == nil {
			cells, err = d.cells(false)
		}
		if err != nil {
			require.ErrorIs(t, err, fault.ErrInput)
		}
		named := map[string]bool{}
		for _, c := range cells {
			require.False(t, named[c.Name], c.Name)
			named[c.Name] = true
		}
	})
}
