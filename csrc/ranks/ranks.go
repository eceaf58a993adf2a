// Package ranks embeds the header of the MPI and NCCL libraries, so that Go's build cache sees it change.
package ranks

import "embed"

// Headers holds ranks.h.
//
//go:embed *.h
var Headers embed.FS
