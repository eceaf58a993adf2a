package main

import (
	"github.com/spf13/cobra"

	"github.com/godali/godali/bench/doctor"
	"github.com/godali/godali/native"
)

func init() { cobra.AddTemplateFunc("oneDNN", oneDNN) }

func addVersion(root *cobra.Command) {
	root.Version = doctor.Program()
	root.Flags().Bool("version", false, "print the release or commit, and the versions of Go and oneDNN")
	root.SetVersionTemplate("{{.Version}}, {{oneDNN}}\n")
}

// oneDNN names the library that was loaded, which need not be the one that the program was built with.
func oneDNN() (string, error) {
	device, err := native.Open(native.Options{Device: "cpu", Threads: 1})
	if err != nil {
		return "", err
	}
	defer device.Close()
	return device.Info().Library, nil
}
