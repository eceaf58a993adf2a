package nvml_test

import (
	"fmt"

	"github.com/godali/godali/native/nvml"
)

// A card is named by the UUID that its device gives. The counters of one that is not found are unknown.
func ExampleRead() {
	fmt.Println(nvml.Read("GPU-absent").Clock.In(" MHz"))
	// Output: n/a
}
