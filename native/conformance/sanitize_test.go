//go:build sanitize

package conformance

func init() { sumsAreScalar = true }
