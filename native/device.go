// Package native is the Go face of the kernel library: devices, their memory,
// and one typed wrapper for each operator.
//
// Work is given to a [Device] inside [Device.Run], whose [Stream] has the
// operators as methods. Operators return nothing: the first that fails makes the
// rest do nothing, and Run returns its error. Each is defined, with its shapes,
// by the comment on its arguments in csrc/ops_*.h.
//
// A [Matrix] lives in device memory, which Go never reads directly.
package native

/*
#cgo CFLAGS: -I${SRCDIR}/../csrc
#include "calls.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"

	_ "github.com/godali/godali/csrc/cpu" // links the CPU back end
	"github.com/godali/godali/internal/fault"
)

// Options choose a device.
type Options struct {
	Device  string // "auto" (also ""), "cpu", "cuda" or "cuda:N"
	Threads int    // for the CPU; 0 means GOMAXPROCS, which follows affinity and the cgroup quota
}

// Info describes an open device.
type Info struct {
	Device  string `json:"device"`  // "cpu"
	Name    string `json:"name"`    // of the processor
	Library string `json:"library"` // the vendor library and its version
	Threads int    `json:"threads"`
	Memory  int64  `json:"memory"` // in bytes
	// Products says how BF16 matrices are multiplied: "bf16" on units made for it,
	// "int16" on integer units, or "" if they cannot be.
	Products string `json:"products"`
	// Fastest is the working type that multiplies fastest here, BF16 or F32.
	Fastest Type `json:"-"`
	// TileBytes is a good size for an intermediate that is made, used and dropped.
	TileBytes int64 `json:"-"`
}

// A Device is an open back end and the one OS thread that drives it.
type Device struct {
	info   Info
	stream Stream
	mutex  sync.Mutex // held through a Run
	jobs   chan func()
}

// Open opens a device. Close it when done.
func Open(o Options) (*Device, error) {
	if o.Threads < 0 || o.Threads > maxThreads {
		return nil, fault.Input("%d threads: the limit is 1 to %d", o.Threads, maxThreads)
	}
	if o.Threads == 0 {
		o.Threads = runtime.GOMAXPROCS(0)
	}
	switch {
	case o.Device == "" || o.Device == "auto" || o.Device == "cpu":
		return open("cpu", C.gd_cpu_backend(), 0, o.Threads)
	case o.Device == "cuda" || strings.HasPrefix(o.Device, "cuda:"):
		return nil, fault.Input("device %s: this build has no CUDA back end; use cpu", o.Device)
	}
	return nil, fault.Input("unknown device %q: use auto, cpu or cuda[:N]", o.Device)
}

const maxThreads = 1024

func open(name string, table *C.gd_backend, ordinal, threads int) (*Device, error) {
	d := &Device{jobs: make(chan func()), stream: Stream{table: table, buffers: map[*Buffer]struct{}{}}}
	go func(jobs <-chan func()) {
		runtime.LockOSThread() // never unlocked: the thread, and its OpenMP team, end with the goroutine
		for job := range jobs {
			job()
		}
	}(d.jobs)
	var info C.gd_device_info
	var handle *C.gd_device
	err := d.Run(func(s *Stream) error {
		status := C.call_open(table, C.int32_t(ordinal), C.int32_t(threads), &handle, &info) //nolint:gocritic // in code that cgo generates
		s.handle = handle
		s.status("open "+name, status)
		return nil
	})
	if err != nil {
		d.Close()
		return nil, err
	}
	d.info = Info{
		Device: name, Name: C.GoString(&info.name[0]), Library: C.GoString(&info.library[0]), Threads: threads,
		Memory: int64(info.memory), Products: C.GoString(&info.products[0]), TileBytes: int64(info.tile_bytes),
	}
	if info.prefer_bf16 != 0 {
		d.info.Fastest = BF16
	}
	d.stream.memory = d.info.Memory
	return d, nil
}

// Info describes the device.
func (d *Device) Info() Info { return d.info }

// Run calls f on the device's thread and waits for it and for the work it gave.
// It returns the first operator's error, or else f's. Calls from several
// goroutines take turns, so f must not call Run, nor keep the Stream.
func (d *Device) Run(f func(*Stream) error) error {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.jobs == nil {
		return errors.New("the device is closed")
	}
	return d.run(f)
}

func (d *Device) run(f func(*Stream) error) (err error) {
	var panicked any
	done := make(chan struct{})
	d.jobs <- func() {
		defer close(done)
		defer func() { panicked = recover() }()
		s := &d.stream
		s.err = nil
		err = f(s)
		if failed := s.Sync(); failed != nil {
			err = failed
		}
	}
	<-done
	if panicked != nil {
		panic(panicked)
	}
	return err
}

// Close releases the device and any memory that is left on it.
func (d *Device) Close() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.jobs == nil {
		return
	}
	_ = d.run(func(s *Stream) error { // nothing can be done about a failure here
		for b := range s.buffers {
			s.Free(b)
		}
		C.call_close(s.table, s.handle)
		s.handle = nil
		return nil
	})
	close(d.jobs)
	d.jobs = nil
}

// A Stream gives work to a device, in order.
type Stream struct {
	table        *C.gd_backend
	handle       *C.gd_device
	err          error
	buffers      map[*Buffer]struct{}
	memory, used int64
}

// Err returns the first error so far, without waiting.
func (s *Stream) Err() error { return s.err }

// Sync waits for the work given so far and returns the first error.
func (s *Stream) Sync() error {
	if s.err == nil && s.handle != nil {
		s.status("sync", C.call_sync(s.table, s.handle))
	}
	return s.err
}

// status records the failure of a call.
func (s *Stream) status(operator string, status C.int) {
	if status != 0 && s.err == nil {
		s.err = fmt.Errorf("%s: %s", operator, C.GoString(C.call_error(s.table, s.handle)))
	}
}
