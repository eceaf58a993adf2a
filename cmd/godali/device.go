package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/fault"
	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
	"github.com/godali/godali/native/nvml"
)

// deviceFlags are --device and --threads.
type deviceFlags struct {
	cmd     *cobra.Command
	name    *string
	threads *int
	ranks   *native.Ranks // that the device is to join, or nil
}

// addDevice adds --device and --threads.
func addDevice(cmd *cobra.Command) deviceFlags {
	return deviceFlags{cmd, cmd.Flags().String("device", "auto", meaning("device", "")), addThreads(cmd), nil}
}

// open opens the device and says which it is. The caller closes it.
func (f deviceFlags) open() (*native.Device, error) {
	o := native.Options{Device: *f.name, Threads: *f.threads, Ranks: f.ranks}
	if f.ranks != nil && !f.cmd.Flags().Changed("threads") {
		o.Threads = 0 // a share of the cores
	}
	dev, err := native.Open(o)
	if err != nil {
		return nil, err
	}
	ctx, info := f.cmd.Context(), dev.Info()
	if info.Fallback != "" {
		progress.Warnf(ctx, "using the CPU: %s", info.Fallback)
	}
	progress.Logf(ctx, "device: %s (%s), %d thread(s)", info.Device, info.Name, info.Threads)
	if info.Card != nil {
		f.logCard(info.Card.UUID)
	}
	return dev, nil
}

// openFor is open for a model that, unless it is neural, can use only the CPU.
func (f deviceFlags) openFor(neural bool) (*native.Device, error) {
	if !neural {
		if *f.name != "auto" && *f.name != "cpu" {
			return nil, fault.Input("--device %s: a phrase-based model runs on the CPU", *f.name)
		}
		*f.name = "cpu"
	}
	return f.open()
}

// logCard reports the card's state now, and the energy that it used once the command has succeeded.
func (f deviceFlags) logCard(uuid string) {
	before, start := nvml.Read(uuid), time.Now()
	progress.Logf(f.cmd.Context(), "card: %v", before)
	f.cmd.PostRun = func(cmd *cobra.Command, _ []string) {
		energy := nvml.Read(uuid).Energy - before.Energy
		power := energy / nvml.Counter(time.Since(start).Seconds())
		progress.Logf(cmd.Context(), "card: energy %s, mean power %s", energy.In(" J"), power.In(" W"))
	}
}
