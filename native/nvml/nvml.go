// Package nvml reads the counters of NVIDIA cards, for logs and benchmarks. The driver's library is
// loaded on first use; without it there are no cards, and every counter is unknown.
//
// go-nvml leaves its symbols to be bound when first called. So a program that imports this package must not
// be linked with -z now or compiled with -fno-plt, and its link does not report missing symbols of its own.
package nvml

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
)

const missing = "n/a"

// A Counter is a measurement, or NaN where there is none: "n/a" as text and null in JSON.
type Counter float64

// Unknown is a missing measurement.
func Unknown() Counter { return Counter(math.NaN()) }

// Known reports whether c was measured.
func (c Counter) Known() bool { return !math.IsNaN(float64(c)) }

// In writes c as a whole number followed by the unit.
func (c Counter) In(unit string) string {
	if !c.Known() {
		return missing
	}
	return strconv.FormatFloat(float64(c), 'f', 0, 64) + unit
}

// MarshalJSON implements [json.Marshaler].
func (c Counter) MarshalJSON() ([]byte, error) {
	if !c.Known() {
		return []byte("null"), nil
	}
	return json.Marshal(float64(c))
}

// UnmarshalJSON implements [json.Unmarshaler].
func (c *Counter) UnmarshalJSON(text []byte) error {
	*c = Unknown() // null leaves it so
	return json.Unmarshal(text, (*float64)(c))
}

// A Reading is the state of a card at one moment. Other programs on the card count too.
type Reading struct {
	Name        string  `json:"name"`
	UUID        string  `json:"uuid"`
	Driver      string  `json:"driver"`
	MemoryUsed  Counter `json:"memory_used_mib"`
	MemoryTotal Counter `json:"memory_total_mib"`
	Utilisation Counter `json:"utilisation_percent"`
	Clock       Counter `json:"clock_mhz"` // of the multiprocessors
	MemoryClock Counter `json:"memory_clock_mhz"`
	Power       Counter `json:"power_watts"`
	PowerLimit  Counter `json:"power_limit_watts"`
	Energy      Counter `json:"energy_joules"` // since the driver was loaded
}

// String lists the driver and the counters, but for the energy.
func (r Reading) String() string {
	return fmt.Sprintf("driver %s, memory used %s of %s, utilisation %s, clock %s, memory clock %s, power %s of %s",
		r.Driver, r.MemoryUsed.In(""), r.MemoryTotal.In(" MiB"), r.Utilisation.In("%"),
		r.Clock.In(" MHz"), r.MemoryClock.In(" MHz"), r.Power.In(""), r.PowerLimit.In(" W"))
}

var system = sync.OnceValue(func() library { return load() })

// Read reads the card or MIG instance with that UUID. CUDA's ordinals are of no use here,
// as CUDA_VISIBLE_DEVICES renumbers them.
func Read(uuid string) Reading { return system().find(uuid) }

// Cards reads every card that the driver has, whether or not CUDA shows it to this process.
func Cards() []Reading { return system().cards() }

// A library is NVML, or the zero value where that cannot be started.
type library struct{ nvml.Interface }

func load(options ...nvml.LibraryOption) library {
	if l := nvml.New(options...); l.Init() == nvml.SUCCESS {
		return library{l}
	}
	return library{}
}

// get calls f, which calls the named function, if the driver has it: to call one that it lacks would end the process.
func get[T any](l library, symbol string, f func() (T, nvml.Return)) (value T, ok bool) {
	if l.Interface == nil || l.Extensions().LookupSymbol(symbol) != nil {
		return value, false
	}
	value, status := f()
	return value, status == nvml.SUCCESS
}

func (l library) find(uuid string) Reading {
	// CUDA gives the same digits for a MIG instance as NVML does, but not the prefix.
	for _, id := range []string{uuid, "MIG-" + strings.TrimPrefix(uuid, "GPU-")} {
		if d, ok := get(l, "nvmlDeviceGetHandleByUUID", func() (nvml.Device, nvml.Return) { return l.DeviceGetHandleByUUID(id) }); ok {
			return l.read(d)
		}
	}
	none := Unknown()
	return Reading{missing, missing, missing, none, none, none, none, none, none, none, none}
}

func (l library) cards() (cards []Reading) {
	if l.Interface == nil {
		return nil
	}
	n, _ := get(l, "nvmlDeviceGetCount_v2", l.DeviceGetCount)
	for i := range n {
		if d, ok := get(l, "nvmlDeviceGetHandleByIndex_v2", func() (nvml.Device, nvml.Return) { return l.DeviceGetHandleByIndex(i) }); ok {
			cards = append(cards, l.read(d))
		}
	}
	return cards
}

func (l library) read(d nvml.Device) Reading {
	text := func(symbol string, f func() (string, nvml.Return)) string {
		if s, ok := get(l, symbol, f); ok {
			return s
		}
		return missing
	}
	clock := func(kind nvml.ClockType) Counter {
		return counter(get(l, "nvmlDeviceGetClockInfo", func() (uint32, nvml.Return) { return d.GetClockInfo(kind) }))
	}
	memory, hasMemory := get(l, "nvmlDeviceGetMemoryInfo", d.GetMemoryInfo)
	busy, hasBusy := get(l, "nvmlDeviceGetUtilizationRates", d.GetUtilizationRates)
	const mebi, milli = 1 << 20, 1000
	return Reading{
		Name:       text("nvmlDeviceGetName", d.GetName),
		UUID:       text("nvmlDeviceGetUUID", d.GetUUID),
		Driver:     text("nvmlSystemGetDriverVersion", l.SystemGetDriverVersion),
		MemoryUsed: counter(memory.Used, hasMemory) / mebi, MemoryTotal: counter(memory.Total, hasMemory) / mebi,
		Utilisation: counter(busy.Gpu, hasBusy), Clock: clock(nvml.CLOCK_SM), MemoryClock: clock(nvml.CLOCK_MEM),
		Power:      counter(get(l, "nvmlDeviceGetPowerUsage", d.GetPowerUsage)) / milli,
		PowerLimit: counter(get(l, "nvmlDeviceGetEnforcedPowerLimit", d.GetEnforcedPowerLimit)) / milli,
		Energy:     counter(get(l, "nvmlDeviceGetTotalEnergyConsumption", d.GetTotalEnergyConsumption)) / milli,
	}
}

func counter[T uint32 | uint64](value T, known bool) Counter {
	if !known {
		return Unknown()
	}
	return Counter(value)
}
