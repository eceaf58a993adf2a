package main

import (
	"github.com/spf13/cobra"

	"github.com/godali/godali/internal/progress"
	"github.com/godali/godali/native"
)

// deviceFlags are --device and --threads.
type deviceFlags struct {
	cmd     *cobra.Command
	name    *string
	threads *int
}

// addDevice adds --device and --threads.
func addDevice(cmd *cobra.Command) deviceFlags {
	return deviceFlags{cmd, cmd.Flags().String("device", "auto", "where to compute: auto, cpu or cuda[:N]"), addThreads(cmd)}
}

// open opens the device and says which it is. The caller closes it.
func (f deviceFlags) open() (*native.Device, error) {
	dev, err := native.Open(native.Options{Device: *f.name, Threads: *f.threads})
	if err != nil {
		return nil, err
	}
	info := dev.Info()
	progress.Logf(f.cmd.Context(), "device: %s (%s), %d thread(s)", info.Device, info.Name, info.Threads)
	return dev, nil
}
