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
#include "ranks/ranks.h"
*/
import "C"

import (
	"errors"
	"fmt"
	"runtime"
	"sync"
)

// Info describes an open device.
type Info struct {
	Device  string `json:"device"`  // "cpu" or "cuda:N"
	Name    string `json:"name"`    // of the processor or card
	Library string `json:"library"` // the vendor library and its version
	Build   string `json:"build"`   // the compiler of the back end
	Threads int    `json:"threads"`
	Memory  int64  `json:"memory"` // in bytes
	// FreeMemory is what other programs had left of it when the device was opened.
	FreeMemory int64 `json:"-"`
	// Products says how BF16 matrices are multiplied: "bf16" on units made for it,
	// "int16" or "int15" on integer units, or "" if they cannot be.
	Products string `json:"products"`
	// Fastest is the working type that multiplies fastest here, BF16 or F32.
	Fastest Type `json:"-"`
	// TileBytes is a good size for an intermediate that is made, used and dropped.
	TileBytes int64 `json:"-"`
	// Graphs says whether [Stream.Replay] records its steps.
	Graphs bool `json:"graphs"`
	// Card is nil on the CPU.
	Card *Card `json:"card,omitempty"`
	// Fallback says why "auto" chose the CPU although there seems to be a card.
	Fallback string `json:"fallback,omitempty"`
}

// A Device is an open back end and the one OS thread that drives it.
type Device struct {
	info    Info
	stream  Stream
	mutex   sync.Mutex // held through a Run
	jobs    chan func()
	ordinal int
}

// newThread starts an OS thread that does the jobs that it is sent, until the channel is closed.
func newThread() chan func() {
	jobs := make(chan func())
	go func() {
		runtime.LockOSThread() // never unlocked: the thread, and its OpenMP team, end with the goroutine
		for job := range jobs {
			job()
		}
	}()
	return jobs
}

// open opens one device of a back end. Even when it fails, it says how many cards there are.
func open(name string, table *C.gd_backend, ordinal, threads int) (_ *Device, cards int, _ error) {
	d := &Device{jobs: newThread(), ordinal: ordinal, stream: Stream{table: table, buffers: map[*Buffer]struct{}{}, steps: map[any]*step{}}}
	var info C.gd_device_info
	var handle *C.gd_device
	err := d.Run(func(s *Stream) error {
		status := C.call_open(table, C.int32_t(ordinal), C.int32_t(threads), &handle, &info) //nolint:gocritic // in code that cgo generates
		s.handle = handle
		s.status("device "+name, status)
		return nil
	})
	if err != nil {
		d.Close()
		return nil, int(info.cards), err
	}
	d.info = Info{
		Device: name, Name: C.GoString(&info.name[0]), Library: C.GoString(&info.library[0]), Threads: threads,
		Memory: int64(info.memory), Products: C.GoString(&info.products[0]), TileBytes: int64(info.tile_bytes),
		Build: C.GoString(&info.build[0]), FreeMemory: int64(info.free_memory), Graphs: info.graphs != 0,
	}
	if info.cards > 0 {
		d.info.Card = &Card{UUID: C.GoString(&info.uuid[0]), CUDA: C.GoString(&info.driver[0]), Visible: int(info.cards)}
	}
	if info.prefer_bf16 != 0 {
		d.info.Fastest = BF16
	}
	d.stream.memory, d.stream.records = d.info.Memory, d.info.Graphs
	return d, int(info.cards), nil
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
		s.leaveCards()
		for b := range s.buffers {
			s.Free(b)
		}
		s.dropSteps()
		C.call_close(s.table, s.handle)
		s.handle = nil
		return nil
	})
	close(d.jobs)
	d.jobs = nil
}

// A Stream gives work to a device, in order.
type Stream struct {
	fence        fence
	table        *C.gd_backend
	handle       *C.gd_device
	err          error
	buffers      map[*Buffer]struct{}
	memory, used int64

	records   bool          // whether the device has graphs
	replaying bool          // inside the function given to Replay
	steps     map[any]*step // by key
	replays   int64         // so far
	recording *step         // while it is recorded
	schedule  schedule      // of its latest graph

	ranks *Ranks
	nccl  *C.gd_nccl // on a card among ranks
}

// Err returns the first error so far, without waiting.
func (s *Stream) Err() error { return s.err }

// Sync waits for the work given so far and returns the first error.
func (s *Stream) Sync() error {
	if c := s.beginAlone("sync"); c.ok() && s.handle != nil {
		c.done(C.call_sync(s.table, s.handle))
	}
	return s.err
}

// status records the failure of a call.
func (s *Stream) status(operator string, status C.int) {
	if status != 0 && s.err == nil {
		s.err = fmt.Errorf("%s: %s", operator, C.GoString(C.call_error(s.table, s.handle)))
	}
}

// Arithmetic tells apart devices whose sums differ in their last bits.
func (i Info) Arithmetic() string {
	kind := "CPU"
	if i.Card != nil {
		kind = i.Name
	}
	return fmt.Sprintf("%s, %s, %s products, fastest in %v", kind, i.Library, i.Products, i.Fastest)
}
