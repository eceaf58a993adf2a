//go:build !sanitize

package native

// A fence does nothing without the sanitizers.
type fence struct{}

func (fence) enclose(*Stream, *Buffer, bool) {}
func (fence) open(*Stream, Matrix)           {}
func (fence) close(*Stream)                  {}
