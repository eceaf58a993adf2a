package token

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestShortCutsAgreeWithUnicode(t *testing.T) {
	for r := range rune(0x10000) {
		require.Equal(t, classify(r), classOf(r), "%U", r)
	}
}
