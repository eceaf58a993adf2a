package adapt

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func scoredCell(domain, method string, bleu float64, settings map[string]string) Cell {
	c := Cell{Domain: domain, Settings: settings, Seconds: 60 * bleu, Options: Options{Method: method, Tests: []string{domain + "/test"}}}
	c.Name = domain + "/" + c.label("")
	c.Report = &Report{
		Tests: []Result{{After: Scores{BLEU: bleu - 1, LowerBLEU: bleu, LowerInterval: 0.5, ChrF: 2 * bleu}}},
		Dev:   &Result{After: Scores{LowerBLEU: 30 - bleu, ChrF: 50}},
	}
	return c
}

// byDistance finds a difference of over 1 BLEU significant.
func byDistance(_ *Cell, _ int, s [2]Scores) (float64, error) {
	if d := s[0].BLEU - s[1].BLEU; d > 1 || d < -1 {
		return 0.01, nil
	}
	return 0.5, nil
}

func TestTable(t *testing.T) {
	seed, lstm := map[string]string{"seed": "2"}, map[string]string{"preset": "lstm"}
	c := &Comparison{Lowercase: true, Baseline: "copy", Cells: []Cell{
		scoredCell("it", "copy", 10, nil), scoredCell("my_law", "copy", 20, nil),
		scoredCell("it", "dali", 14, nil), scoredCell("my_law", "dali", 18, nil),
		scoredCell("it", "dali", 5, lstm),
		scoredCell("it", "copy", 12, seed), scoredCell("it", "dali", 12, seed),
		{Name: "it/bt", Domain: "it", Options: Options{Method: "bt"}, Error: "a | <b>"},
	}}
	require.NoError(t, c.tabulate(byDistance))
	table, rest, _ := strings.Cut(c.Markdown(), "\n\n")
	assert.Equal(t, strings.ReplaceAll(`| Method | it | my\_law | Mean | Out of domain | Time |
| --- | --: | --: | --: | --: | --: |
| 'copy' | 10.0 ±0.5 / 20.0 | 20.0 ±0.5 / 40.0 | 15.0 / 30.0 | 15.0 / 50.0 | 15.0 min |
| 'copy' seed=2 | 12.0 ±0.5 / 24.0 |  |  | 18.0 / 50.0 | 12.0 min |
| 'copy' mean of 2 seeds | 11.0 (sd 1.4) / 22.0 |  |  |  |  |
| 'dali' | 14.0 ±0.5↑ / 28.0 | 18.0 ±0.5↓ / 36.0 | 16.0 / 32.0 | 14.0 / 50.0 | 16.0 min |
| 'dali' seed=2 | 12.0 ±0.5 / 24.0 |  |  | 18.0 / 50.0 | 12.0 min |
| 'dali' mean of 2 seeds | 13.0 (sd 1.4) / 26.0 |  |  |  |  |
| 'dali' preset=lstm | 5.0 ±0.5 / 10.0 |  |  | 25.0 / 50.0 | 5.0 min |
| 'bt' | failed |  |  |  |  |`, "'", "`"), table)
	assert.Contains(t, rest, `it/bt failed: a \| \<b>`)
	assert.Equal(t, "it/copy,seed=2", c.Rows[4].Entries[0].Against)
	assert.Empty(t, c.Rows[6].Entries[0].Against, "another architecture is no baseline")
}

func TestMarked(t *testing.T) {
	assert.Equal(t, []span{{"Die ", false}, {"Salbe", true}, {", Salben", false}}, marked("Die Salbe, Salben", []string{"salbe"}))
	assert.Equal(t, []span{{"打开", false}, {"文件", true}, {"。", false}}, marked("打开文件。", []string{"文件"}))
}

func TestPageKeepsTextAsText(t *testing.T) {
	const hostile = `"'><script>x</script><img src=y onerror=z>`
	var cells []Cell
	for _, share := range []float64{0.5, 1} {
		cell := scoredCell(hostile, hostile, 10*share, map[string]string{"base": hostile})
		if cell.Options.LexiconShare, cell.Model = share, hostile; share < 1 {
			cell.Settings["lexicon-share"] = "0.5"
		}
		test := &cell.Report.Tests[0]
		test.Corpus, test.Before.Translations, test.After.Hits = hostile, hostile, &Hits{ByFrequency: [][2]float64{{20, 5}}}
		test.Samples = []Sample{{hostile, hostile, hostile, hostile, []string{"script"}, []string{hostile}}}
		cell.Report.Stages = []Stage{{Name: hostile, Folder: hostile, Curve: [][2]float64{{0, 1}}}}
		cell.Report.terms = termList{hostile, []Term{{Source: hostile, Target: hostile}}}
		cells = append(cells, cell)
	}
	c := &Comparison{Title: hostile, Cells: append(cells, Cell{Name: hostile, Error: hostile})}
	require.NoError(t, c.tabulate(byDistance))
	var b strings.Builder
	require.NoError(t, experimentPage(c).write(&b))
	page := b.String()
	assert.Equal(t, 1, strings.Count(page, "<script"), "the page's own")
	assert.Equal(t, 1, strings.Count(page, `class="lexicon"`), "cells share a lexicon")
	for _, absent := range []string{"<img", `"'>`, "ZgotmplZ", "NaN", "http:", "https:"} {
		assert.NotContains(t, page, absent)
	}
	for _, present := range []string{"&lt;<mark>script</mark>&gt;", "share of the lexicon", "validation loss", "hit rate, %"} {
		assert.Contains(t, page, present)
	}
}
