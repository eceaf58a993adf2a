package native

// #include "calls.h"
import "C"

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"

	"github.com/KimMachineGun/automemlimit/memlimit"

	_ "github.com/godali/godali/csrc/cpu" // links the CPU back end
	"github.com/godali/godali/internal/fault"
)

const maxThreads = 1024

// Options choose a device.
type Options struct {
	// Device is "cpu", "cuda:N", "cuda" for cuda:0, or "auto" (also "") for cuda:0 if it is usable and else the CPU.
	// N is CUDA's own ordinal, so it counts the cards that CUDA_VISIBLE_DEVICES leaves.
	Device  string
	Threads int // for the CPU; 0 means GOMAXPROCS, which follows affinity and the cgroup quota
	// Unchecked opens a card without the check that [RegisterCheck] describes, in order to examine it.
	Unchecked bool
	// Ranks, from [JoinRanks], makes the device one of several that train together; every rank must open one.
	// A rank's card is then that of its place on its machine, and ranks that share cores divide the default Threads.
	Ranks *Ranks
}

// A Card is what [Info] adds for a CUDA device.
type Card struct {
	UUID    string `json:"uuid"`
	CUDA    string `json:"cuda"`    // the newest version that the driver runs
	Driver  string `json:"driver"`  // the kernel module's version, where Linux shows it
	Visible int    `json:"visible"` // cards that this process can use
	Path    string `json:"path"`    // of the CUDA library
	// Emulated marks the test emulator, whose results are real and whose speed means nothing.
	Emulated bool `json:"emulated"`
}

var check func(*Device) error

// RegisterCheck makes [Open] refuse a card for which f returns an error. Package conformance calls it
// from init, and every package of this module that computes on a device imports that one.
// A program that uses only this package gets the check by importing it too.
func RegisterCheck(f func(*Device) error) { check = f }

// Open opens a device. Close it when done.
func Open(o Options) (*Device, error) {
	d, err := openNamed(o)
	if err == nil && o.Ranks != nil {
		err = d.join(o.Ranks)
	}
	if err = o.Ranks.Agree(err); err != nil && d != nil {
		d.Close()
		return nil, err
	}
	return d, err
}

func openNamed(o Options) (*Device, error) {
	if o.Threads < 0 || o.Threads > maxThreads {
		return nil, fault.Input("%d threads: the limit is 1 to %d", o.Threads, maxThreads)
	}
	o.Threads = cmp.Or(o.Threads, max(runtime.GOMAXPROCS(0)/o.Ranks.Place().Sharers, 1))
	switch o.Device {
	case "cpu":
		return openCPU(o)
	case "", "auto":
		return openBest(o)
	case "cuda":
		d, _, err := openOwnCard(o)
		return d, err
	}
	digits, isCard := strings.CutPrefix(o.Device, "cuda:")
	ordinal, err := strconv.ParseUint(digits, 10, 31)
	if !isCard || err != nil {
		return nil, fault.Input("unknown device %q: use auto, cpu or cuda[:N]", o.Device)
	}
	if o.Ranks != nil {
		return nil, fault.Input("device %s: each of several ranks picks its own card, so use cuda, and CUDA_VISIBLE_DEVICES to choose them", o.Device)
	}
	d, _, err := openCard(o, int(ordinal))
	return d, err
}

// openOwnCard opens the card of the rank's place on its machine. A launcher may show a rank only some, or its own.
func openOwnCard(o Options) (_ *Device, cards int, _ error) {
	local := o.Ranks.Place().LocalRank
	d, cards, err := openCard(o, local)
	if cards > 0 && local >= cards {
		return openCard(o, local%cards)
	}
	return d, cards, err
}

// memoryLimit is what the cgroup grants, as under Slurm's --mem or in a container.
var memoryLimit = memlimit.FromCgroup

func openCPU(o Options) (*Device, error) {
	d, _, err := open("cpu", C.gd_cpu_backend(), 0, o.Threads)
	if limit, none := memoryLimit(); err == nil && none == nil && limit < uint64(d.info.Memory) {
		d.info.Memory, d.info.FreeMemory, d.stream.memory = int64(limit), int64(limit), int64(limit)
	}
	return d, err
}

func openBest(o Options) (*Device, error) {
	expected := hasDriver() || os.Getenv(cudaLibrary.variable()) != ""
	if !expected && !hasDriverLibrary() { // loading cuBLAS to find that out would take 200 MB
		return openCPU(o)
	}
	d, cards, unusable := openOwnCard(o)
	if unusable == nil {
		return d, nil
	}
	d, err := openCPU(o)
	if err == nil && (cards > 0 || expected) {
		d.info.Fallback = unusable.Error()
	}
	return d, err
}

func openCard(o Options, ordinal int) (_ *Device, cards int, _ error) {
	name := fmt.Sprintf("cuda:%d", ordinal)
	path, table, err := cudaLibrary.table()
	if err != nil {
		if !hasDriver() {
			err = fmt.Errorf("%w; no NVIDIA driver is loaded either", err)
		}
		return nil, 0, fault.Input("device %s: %w", name, err)
	}
	d, cards, err := open(name, (*C.gd_backend)(table), ordinal, o.Threads)
	if err != nil {
		return nil, cards, fault.Input("%w", err)
	}
	card := d.info.Card
	card.Path, card.Driver = path, driverVersion()
	card.Emulated = strings.Contains(strings.ToLower(d.info.Name), "emulat")
	if check != nil && !o.Unchecked {
		if err := check(d); err != nil {
			d.Close()
			return nil, cards, fmt.Errorf("device %s (%s) is refused: %w", name, d.info.Name, err)
		}
	}
	return d, cards, nil
}

// hasDriver reports whether this machine, or container, has been given NVIDIA's driver.
func hasDriver() bool {
	_, err := os.Stat("/dev/nvidiactl")
	return err == nil
}

func driverVersion() string {
	version, _ := os.ReadFile("/sys/module/nvidia/version") // some containers hide it
	return strings.TrimSpace(string(version))
}
