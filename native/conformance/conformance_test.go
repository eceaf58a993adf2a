package conformance

import (
	"context"
	"flag"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/godali/godali/csrc"
	"github.com/godali/godali/native"
)

var (
	deviceName    = flag.String("device", "cpu", "the device to check and time")
	realisticSize = flag.Bool("realistic", false, "check the cases of realistic size instead of the small ones")
)

// sumsAreScalar is set under the sanitizers, whose checks keep loops from being vectorised.
var sumsAreScalar bool

func open(tb testing.TB, threads int) *native.Device {
	tb.Helper()
	device, err := native.Open(native.Options{Device: *deviceName, Threads: threads, Unchecked: true})
	require.NoError(tb, err)
	tb.Cleanup(device.Close)
	return device
}

func TestCases(t *testing.T) {
	device := open(t, 2)
	for _, c := range Cases(device.Info()) {
		if c.Realistic == *realisticSize {
			t.Run(c.String(), func(t *testing.T) {
				if sumsAreScalar && strings.HasPrefix(c.String(), "cross_entropy/rows_past_shared_memory") {
					results(t, c, device)
					t.Skip("run, but not compared: 49,157 terms in a single float32 sum lose too much")
				}
				require.NoError(t, c.Check(t.Context(), device))
			})
		}
	}
}

// operators lists the entries of the C table that the matching headers add.
func operators(t *testing.T, patterns ...string) (names []string) {
	t.Helper()
	for _, pattern := range patterns {
		headers, err := fs.Glob(csrc.Headers, pattern)
		require.NoError(t, err)
		require.NotEmpty(t, headers)
		for _, header := range headers {
			text, err := csrc.Headers.ReadFile(header)
			require.NoError(t, err)
			for _, match := range regexp.MustCompile(`\bX\((\w+)\)`).FindAllSubmatch(text, -1) {
				names = append(names, string(match[1]))
			}
		}
	}
	return names
}

func TestEveryOperatorHasCases(t *testing.T) {
	table, seen := operators(t, "ops_*.h"), map[string]bool{}
	for _, c := range registry {
		assert.Contains(t, table, c.Operator)
		assert.False(t, seen[c.String()], "two cases are called %v", c)
		assert.False(t, c.Quick && c.Realistic, "%v cannot be quick", c)
		seen[c.String()] = true
	}
	for _, operator := range table {
		has := func(f func(Case) bool) bool {
			return slices.ContainsFunc(registry, func(c Case) bool { return c.Operator == operator && f(c) })
		}
		assert.True(t, has(func(c Case) bool { return c.Quick }), "%s has no quick case", operator)
		assert.True(t, has(func(c Case) bool { return c.Realistic }), "%s has no realistic case", operator)
		if strings.HasSuffix(operator, "_backward") {
			assert.True(t, has(func(c Case) bool { return c.Quick && newProblem(c, native.Info{}).derivatives != nil }),
				"%s has no gradient check", operator)
		}
	}
}

// casesWith runs some cases under a limit on the instruction set. oneDNN reads it once, so it needs a process of its own.
func casesWith(t *testing.T, isa, cases string) []byte {
	if runtime.GOARCH != "amd64" || *deviceName != "cpu" {
		t.Skip("only for x86 processors")
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestCases$/"+cases, "-test.v")
	child.Env = append(os.Environ(), "ONEDNN_MAX_CPU_ISA="+isa)
	output, err := child.CombinedOutput()
	require.NoError(t, err, "%s", regexp.MustCompile(`(?m)^ *(=== RUN|--- PASS).*\n`).ReplaceAll(output, nil))
	return output
}

func TestTranslatingCasesWithAVX2(t *testing.T) {
	if !open(t, 1).Info().Int8() {
		t.Skip("only for processors with AVX2")
	}
	assert.Regexp(t, `PASS: TestCases/set_constant/extremes_int8`, string(casesWith(t, "AVX2", "(set_constant|cached_attention)")))
}

func TestCasesWithoutAVX(t *testing.T) {
	output := casesWith(t, "SSE41", "")
	assert.Regexp(t, `PASS: TestCases/matmul/.*fp32`, string(output))
	assert.NotRegexp(t, `TestCases/matmul/.*bf16`, string(output), "the limit had no effect")
}

func results(t *testing.T, c Case, device *native.Device) (got [][]float64) {
	t.Helper()
	p := newProblem(c, device.Info())
	buffer := p.place(false)
	require.NoError(t, device.Run(func(s *native.Stream) error {
		s.Alloc(buffer)
		defer s.Free(buffer)
		return p.execute(s, 0)
	}))
	for _, x := range p.operands {
		got = append(got, x.got)
	}
	return got
}

func TestTranslationKernelsIgnoreTheThreadCount(t *testing.T) {
	one, five := open(t, 1), open(t, 5)
	promised := operators(t, "ops_algebra.h", "ops_model.h", "ops_optimiser.h")
	for _, c := range Cases(one.Info()) {
		library := c.products && (c.Type != native.BF16 || !strings.HasPrefix(one.Info().Products, "int")) // oneDNN promises nothing
		if c.Realistic == *realisticSize && !library && slices.Contains(promised, c.Operator) {
			equal := slices.EqualFunc(results(t, c, one), results(t, c, five), func(a, b []float64) bool { return slices.EqualFunc(a, b, same) })
			assert.True(t, equal, "%v", c)
		}
	}
}

// A copying is a call that should copy x to y, which is then the gradient of x.x / 2.
type copying struct {
	*problem
	x, y *operand
	runs int
}

func copyCase(fault func(*native.Stream, *copying)) Case {
	return Case{Operator: "convert", Name: "copy", build: func(p *problem) {
		c := &copying{problem: p, x: p.input("x", native.F32, 2, 3), y: p.output("y", native.F32, 2, 3)}
		p.run = func(s *native.Stream) {
			s.Convert(c.y.matrix(), c.x.matrix())
			c.runs++
			fault(s, c)
		}
		p.reference = func() { c.y.each(func(i, j int) { c.y.expect(i, j, c.x.at(i, j), 1e-4) }) }
		p.differentiate(c.y, c.x, false, func() float64 { return dot(c.x.values, c.x.values) / 2 })
	}}
}

func (c *copying) shiftFirst(s *native.Stream, by float64) {
	s.SetFloats(c.y.view.Top(1).ColRange(0, 1), []float32{float32(c.x.at(0, 0) + by)})
}

func TestCheckFindsFaults(t *testing.T) {
	device := open(t, 1)
	for message, fault := range map[string]func(*native.Stream, *copying){
		"y[0][0] is NaN":      func(s *native.Stream, c *copying) { c.shiftFirst(s, math.NaN()) },
		"± 0.0001":            func(s *native.Stream, c *copying) { c.shiftFirst(s, 2e-4) },
		"in one run":          func(s *native.Stream, c *copying) { c.shiftFirst(s, 1e-5*float64(c.runs)) },
		"x[0][0] changed":     func(s *native.Stream, c *copying) { s.Zero(c.x.view) },
		"written at y[0][3]":  func(s *native.Stream, c *copying) { s.Zero(c.y.frame.RowRange(1, 2)) },
		"written at y[2][0]":  func(s *native.Stream, c *copying) { s.Zero(c.y.frame.RowRange(3, 4)) },
		"written at y[-1][0]": func(s *native.Stream, c *copying) { s.ColumnSums(c.y.frame.Top(1).ColRange(0, 3), c.x.view) },
		"zero: x is absent":   func(s *native.Stream, _ *copying) { s.Zero(native.Matrix{}) },
		"finite differences": func(_ *native.Stream, c *copying) {
			c.derivatives[0].loss = func() float64 { return dot(c.x.values, c.x.values) }
		},
	} {
		assert.ErrorContains(t, copyCase(fault).Check(t.Context(), device), message)
	}
}

func TestCheckStopsWhenCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, registry[0].Check(ctx, open(t, 1)), context.Canceled)
}

func TestLoopReportsBytesMovedByEachCall(t *testing.T) {
	calls := 0
	loop, err := copyCase(func(*native.Stream, *copying) { calls++ }).Loop(open(t, 1))
	require.NoError(t, err)
	defer loop.Close()
	require.NoError(t, loop.Run(37))
	assert.Equal(t, 1+37, calls)
	assert.Equal(t, "GB/s", loop.Unit)
	assert.Equal(t, 2*2*3*4.0, loop.Work)
}

func BenchmarkCases(b *testing.B) {
	device := open(b, 0)
	for _, c := range Cases(device.Info()) {
		if !c.Realistic {
			continue
		}
		b.Run(c.String(), func(b *testing.B) {
			loop, err := c.Loop(device)
			require.NoError(b, err)
			defer loop.Close()
			b.ResetTimer()
			require.NoError(b, loop.Run(b.N))
			b.ReportMetric(loop.Work*float64(b.N)/float64(b.Elapsed().Nanoseconds()), loop.Unit)
		})
	}
}
