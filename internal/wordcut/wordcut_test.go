package wordcut

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/internal/corpus"
	"github.com/godali/godali/internal/seq"
)

func repeat(n int, lines ...string) corpus.Lines { return seq.Of(slices.Repeat(lines, n)...) }

func survey(t *testing.T, lines corpus.Lines) Text {
	t.Helper()
	text, err := Survey(lines)
	require.NoError(t, err)
	return text
}

func TestFor(t *testing.T) {
	// 240 characters earn one long word, the commonest.
	c, err := For(t.Context(), survey(t, repeat(1000, "Linux")), survey(t, repeat(30, "打开文件", "文件太大")))
	require.NoError(t, err)
	assert.Equal(t, "用 Linux 打 开 文件 。 ", c.Spaced("用Linux打开文件。"))

	c, err = For(t.Context(), survey(t, seq.Concat(repeat(19, "Linux", ""), repeat(1, "文件太大"))))
	require.NoError(t, err)
	assert.Equal(t, "文件太大", c.Spaced("文件太大"), "one line in twenty is too few")
}
