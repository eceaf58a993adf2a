package conformance_test

import (
	"context"
	"fmt"
	"slices"

	"github.com/godali/godali/native"
	"github.com/godali/godali/native/conformance"
)

func ExampleCase_Check() {
	device, err := native.Open(native.Options{Threads: 1})
	if err != nil {
		panic(err)
	}
	defer device.Close()
	cases := conformance.Cases(device.Info())
	quick := cases[slices.IndexFunc(cases, func(c conformance.Case) bool { return c.Quick })]
	fmt.Println("fault:", quick.Check(context.Background(), device))
	// Output: fault: <nil>
}
