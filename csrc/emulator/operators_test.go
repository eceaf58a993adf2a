package emulator_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/godali/godali/native"
	"github.com/godali/godali/native/conformance"
)

func smallCases(card *native.Device) []conformance.Case {
	return slices.DeleteFunc(conformance.Cases(card.Info()), func(c conformance.Case) bool { return c.Realistic })
}

func TestCases(t *testing.T) {
	inBothOrders(t, func(t *testing.T, card *native.Device) {
		require.True(t, card.Info().Card.Emulated, "it must be known for one, so that nothing times it")
		for _, c := range smallCases(card) {
			t.Run(c.String(), func(t *testing.T) { require.NoError(t, c.Check(t.Context(), card)) })
			if card.Run(func(*native.Stream) error { return nil }) != nil {
				t.Fatalf("%v has left the card unusable", c)
			}
		}
	})
}

// streamUploads overwrites one matrix many times without waiting, and copies a little of it each time.
// The uploads pass twice through the back end's pinned memory.
func streamUploads(card *native.Device) error {
	const uploads, size, kept = 24, 3 << 18, 8
	var plan native.Buffer
	x, seen := plan.Matrix(native.F32, 1, size), plan.Matrix(native.F32, uploads, kept)
	var want []float32
	got := make([]float32, uploads*kept)
	err := card.Run(func(s *native.Stream) error {
		s.Alloc(&plan)
		defer s.Free(&plan)
		for i := range uploads {
			values := slices.Repeat([]float32{float32(i + 1)}, size)
			s.SetFloats(x, values)
			s.Convert(seen.RowRange(i, i+1), x.ColRange(size-kept, size))
			want = append(want, values[:kept]...)
		}
		s.Floats(seen, got)
		return nil
	})
	if err == nil && !slices.Equal(want, got) {
		return errors.New("a kernel saw the wrong upload")
	}
	return err
}

func TestUploadsKeepTheirOrder(t *testing.T) {
	inBothOrders(t, func(t *testing.T, card *native.Device) { require.NoError(t, streamUploads(card)) })
}

func TestGraphsReportBadIndices(t *testing.T) {
	card := openCard(t, original(t), "forward")
	var plan native.Buffer
	tokens, table, x := plan.Matrix(native.I32, 1, 4), plan.Matrix(native.F32, 3, 8), plan.Matrix(native.F32, 1, 8)
	embed := func(id int32) error {
		return card.Run(func(s *native.Stream) error {
			s.SetInts(tokens, []int32{id, 0, 0, 0})
			s.Replay(0, func() { s.EmbedForward(native.Embed{Tokens: tokens, Table: table, Positions: table, X: x}) })
			return nil
		})
	}
	require.NoError(t, card.Run(func(s *native.Stream) error { s.Alloc(&plan); return nil }))
	for _, id := range []int32{3, -1, 1<<31 - 1} { // called, then recorded, then replayed
		require.ErrorContains(t, embed(id), "embed_forward: a token id is outside the vocabulary")
	}
	require.NoError(t, embed(2))
}
