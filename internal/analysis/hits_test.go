package analysis

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/atomicfile"
	"github.com/godali/godali/internal/bpe"
	"github.com/godali/godali/internal/seq"
)

// codes makes "mono" one subword and leaves all else in letters.
func codes(t *testing.T) bpe.Segmenter {
	t.Helper()
	path := filepath.Join(t.TempDir(), "codes")
	require.NoError(t, os.WriteFile(path, []byte("#version: 0.2\nm o\nn o\nmo no\n"), 0o600))
	s, err := bpe.Open(path)
	require.NoError(t, err)
	return s
}

func TestHits(t *testing.T) {
	found, err := FindUnseen(t.Context(), UnseenInput{
		General: vocabularyOf("der und"),
		Test: seq.Of(
			[2]string{"Der Tremor und Tremor.", "The tremor and tremor."},
			[2]string{"Müdigkeit und Monotherapie", "Tiredness and monotherapy"},
			[2]string{"Der Apotheker, der Ausschuss", "The pharmacist, the committee"},
			[2]string{"Müdigkeit, Xyz", "Fatigue, xyz"},
			[2]string{"", ""},
			[2]string{"Der Tremor", "The tremor"}),
		Reference: [][2]string{
			{"der", "the"}, {"Tremor", "Tremor"}, {"müdigkeit", "tiredness"}, {"monotherapie", "monotherapy"},
			{"apotheker", "pharmacist"}, {"ausschuss", "committee"}, {"xyz", "."},
		},
		Mono:     seq.Of("Tiredness, monotherapy.", "pharmacist pharmacist", "tremor tremor tremor"),
		Subwords: codes(t),
	})
	require.NoError(t, err)
	path := filepath.Join(t.TempDir(), "unseen.json")
	require.NoError(t, atomicfile.WriteJSON(path, found))
	u, err := LoadUnseen(path)
	require.NoError(t, err)
	assert.Equal(t, []bool{true, true, false, false}, []bool{u.Has("TREMOR"), u.Has("Xyz"), u.Has("Der"), u.Has(",")})

	// Six hits are valid. The output misses "committee" and one "tremor", and has a "tiredness" that the reference lacks.
	got, err := u.Hits(seq.Of("A tremor", "tiredness and Monotherapy", "pharmacist committees", "tiredness", "tremor", "shaking"),
		[][2]string{{"Müdigkeit", "tiredness"}, {"tremor", "tremor"}, {"apotheker", "chemist"}})
	require.NoError(t, err)
	assert.Equal(t, Hits{
		Valid: 6, Hits: 5, Confirmed: 4, Percent: 500.0 / 6, Recall: 400.0 / 6,
		Buckets: []Bucket{ // four words occur, and 0, 0, 2 and 3 of them are rarer
			{0, 0, 0, 1, Rate{Valid: 1}}, {20, 1, 1, 2, Rate{2, 3, 2, 150, 100}}, {60, 2, 2, 1, Rate{1, 1, 1, 100, 100}}, {80, 3, 3, 1, Rate{2, 1, 1, 50, 50}},
		},
		Kinds: Kinds{
			SameSpelling:   Kind{1, 20, [][2]string{{"tremor", "tremor"}}},
			InLexicon:      Kind{2, 40, [][2]string{{"müdigkeit", "tiredness"}}},
			SharedSubwords: Kind{1, 20, [][2]string{{"monotherapie", "monotherapy"}}},
			Other:          Kind{1, 20, [][2]string{{"apotheker", "pharmacist"}}},
		},
	}, got)

	for _, n := range []int{5, 7} {
		_, err = u.Hits(seq.Of(make([]string, n)...), nil)
		require.ErrorContains(t, err, "for 6 test sentences")
	}
	require.NoError(t, atomicfile.WriteJSON(path, Unseen{Version: unseenVersion + 1}))
	_, err = LoadUnseen(path)
	require.ErrorContains(t, err, "version")
}

func TestHitsFindPhrasesAndUnspacedWords(t *testing.T) {
	u, err := FindUnseen(t.Context(), UnseenInput{
		Test:      seq.Of([2]string{"Blutdruck", "blood pressure"}, [2]string{"Datei", "打开文件。"}, [2]string{"Blutdruck", "BP"}),
		Reference: [][2]string{{"blutdruck", "blood pressure"}, {"blutdruck", "bp"}, {"datei", "文件"}},
		Pseudo:    seq.Of("Datei datei", "blood pressure"),
	})
	require.NoError(t, err)
	assert.Equal(t, []int64{0, 2}, []int64{u.Words["blutdruck"].Frequency, u.Words["datei"].Frequency})
	for output, want := range map[string]int{"Blood  pressure|此文件夹|blood pressure": 3, "pressure blood|文 件|": 1, "blood|文本件|BPM": 0} {
		got, err := u.Hits(seq.Of(strings.Split(output, "|")...), nil)
		require.NoError(t, err)
		assert.Equal(t, []int{3, want}, []int{got.Valid, got.Hits}, output)
	}
}
