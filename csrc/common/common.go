// Package common holds the per-element maths that every back end compiles.
// It is a Go package for the same reason as csrc.
package common

import "embed"

// Headers are the shared header files.
//
//go:embed *.h
var Headers embed.FS
