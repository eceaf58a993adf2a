// Package doctor describes a machine and runs the operators' cases on its devices.
package doctor

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
	"github.com/godali/godali/native/conformance"
	"github.com/godali/godali/native/nvml"
)

// Options say what to check. The zero value checks everything.
type Options struct {
	Device    string   // as in [native.Options], or "all" (also ""): the CPU and every card
	Threads   int      // as in [native.Options]
	Cases     string   // "quick", "small" (all but those of realistic size) or "all" (also "")
	Operators []string // none means all
}

// Run examines the machine. A device that is faulty, or a card that is there but cannot be
// opened, is a finding of the report and not an error.
func Run(ctx context.Context, o Options) (*Report, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	r := &Report{Version: reportVersion, Program: Program(), ABI: native.ABIVersion, Features: features(), Cards: nvml.Cards()}
	r.Library, _ = native.LibraryPath() // opening a card reports the error
	examine := func(name string) (native.Info, error) {
		device, err := native.Open(native.Options{Device: name, Threads: o.Threads, Unchecked: true})
		if err != nil {
			return native.Info{}, err
		}
		defer device.Close()
		return device.Info(), r.examine(ctx, device, o)
	}
	if cmp.Or(o.Device, "all") != "all" {
		if _, err := examine(o.Device); err != nil {
			return nil, err
		}
		return r, nil
	}
	first, err := examine("auto")
	if err != nil {
		return nil, err
	}
	if first.Card != nil {
		for ordinal := 1; ordinal < first.Card.Visible; ordinal++ {
			if _, err := examine(fmt.Sprintf("cuda:%d", ordinal)); ctx.Err() != nil {
				return nil, ctx.Err()
			} else if err != nil {
				r.Unusable = append(r.Unusable, err.Error())
			}
		}
		if _, err := examine("cpu"); err != nil {
			return nil, err
		}
	} else if first.Fallback == "" { // no card is expected here, as on a login node, but a missing library is worth knowing
		if _, err := examine("cuda"); ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			r.NoCard = err.Error()
		}
	}
	return r, nil
}

func (o Options) check() error {
	if !slices.Contains([]string{"", "quick", "small", "all"}, o.Cases) {
		return fault.Input("unknown cases %q: use quick, small or all", o.Cases)
	}
	known := map[string]bool{}
	for _, c := range conformance.Cases(native.Info{}) {
		known[c.Operator] = true
	}
	for _, name := range o.Operators {
		if !known[name] {
			return fault.Input("unknown operator %q: use %s", name, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return nil
}

func (o Options) skips(c conformance.Case) bool {
	return o.Cases == "quick" && !c.Quick || o.Cases == "small" && c.Realistic ||
		len(o.Operators) > 0 && !slices.Contains(o.Operators, c.Operator)
}

func (r *Report) examine(ctx context.Context, device *native.Device, o Options) error {
	d := Device{Info: device.Info()}
	if d.Fallback != "" {
		r.Unusable = append(r.Unusable, d.Fallback)
	}
	cases := slices.DeleteFunc(conformance.Cases(d.Info), o.skips)
	task := progress.Start(ctx, "checking "+d.Device, int64(len(cases)), "cases")
	defer task.Done()
	for _, c := range cases {
		task.Note(c.Operator)
		if err := c.Check(ctx, device); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			d.Failures = append(d.Failures, Failure{c.Operator, err.Error()})
		} else {
			d.Passed++
		}
		task.Add(1)
	}
	if len(d.Failures) == 0 && len(o.Operators) == 0 {
		if err := conformance.Forget(d.Info); err != nil {
			progress.Warnf(ctx, "an earlier verdict on %s stands: %v", d.Device, err)
		}
	}
	r.Devices = append(r.Devices, d)
	return nil
}

// Program names this build. Its version is the one that Go takes from the module or from git: a release,
// or a pseudo-version that ends in the commit.
func Program() string {
	version := "devel"
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		version = info.Main.Version
	}
	return fmt.Sprintf("godali %s, %s, %s/%s", version, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// features lists the processor's extensions that decide the speed of the kernels.
func features() []string {
	has := map[string]bool{
		"avx2": cpu.X86.HasAVX2, "fma": cpu.X86.HasFMA, "avx_vnni": cpu.X86.HasAVXVNNI,
		"avx512": cpu.X86.HasAVX512F, "avx512_vnni": cpu.X86.HasAVX512VNNI, "avx512_bf16": cpu.X86.HasAVX512BF16,
		"amx_bf16": cpu.X86.HasAMXBF16, "amx_int8": cpu.X86.HasAMXInt8,
		"neon": cpu.ARM64.HasASIMD, "sve": cpu.ARM64.HasSVE, "i8mm": cpu.ARM64.HasI8MM,
	}
	maps.DeleteFunc(has, func(_ string, present bool) bool { return !present })
	return slices.Sorted(maps.Keys(has))
}
