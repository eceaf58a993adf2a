//go:build sanitize

package native

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestTheSanitizersSeePlantedFaults runs real kernels, each in a child that the sanitizer must end.
func TestTheSanitizersSeePlantedFaults(t *testing.T) {
	const variable = "GODALI_TEST_PLANTED"
	faults := map[string]struct {
		report string
		plant  func(s *Stream, x *Matrix)
	}{
		"none":                        {"^PASS", func(*Stream, *Matrix) {}},
		"one element past an operand": {`use-after-poison.*\nREAD of size 4`, func(s *Stream, _ *Matrix) { s.fence.withheld = 4 }},
		"one element past scratch":    {`use-after-poison.*\nWRITE of size 8`, func(*Stream, *Matrix) { withholdScratch(8) }},
		"a misaligned operand":        {`runtime error: .*misaligned address`, func(_ *Stream, x *Matrix) { x.offset++ }},
	}
	if name := os.Getenv(variable); name != "" {
		device, err := Open(Options{Device: "cpu", Threads: 1})
		require.NoError(t, err)
		require.NoError(t, device.Run(func(s *Stream) error {
			var b Buffer
			x, u, v, values := b.Matrix(F32, 3, 3), b.Matrix(F32, 3, 3), b.Matrix(F32, 3, 3), b.Matrix(F32, 1, 3)
			s.Alloc(&b)
			faults[name].plant(s, &x)
			s.SwishForward(x, x)
			s.SVD(SVD{A: x, U: u, VT: v, Values: values})
			return nil
		}))
		return
	}
	for name, f := range faults {
		child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), variable+"="+name)
		printed, err := child.CombinedOutput()
		assert.Regexp(t, f.report, string(printed), name)
		assert.Equal(t, name == "none", err == nil, name)
	}
}
