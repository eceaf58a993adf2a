// Package csrc holds the C ABI of the kernel library. Go's build cache does not
// see headers in other folders, so a package that includes these imports this
// one, which embeds them and therefore changes when they do.
package csrc

import "embed"

// Headers are the ABI's header files.
//
//go:embed *.h
var Headers embed.FS
