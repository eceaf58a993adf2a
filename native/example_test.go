package native_test

import (
	"fmt"
	"log"

	"github.com/godali/godali/native"
)

func Example() {
	device, err := native.Open(native.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer device.Close()

	var plan native.Buffer
	x, gram := plan.Matrix(native.F32, 2, 3), plan.Matrix(native.F32, 2, 2)
	result := make([]float32, 4)
	err = device.Run(func(s *native.Stream) error {
		s.Alloc(&plan)
		defer s.Free(&plan)
		s.SetFloats(x, []float32{1, 2, 3, 4, 5, 6})
		s.MatMul(native.MatMul{A: x, B: x, TransposeB: true, C: gram})
		s.Floats(gram, result)
		return nil
	})
	fmt.Println(result, err)
	// Output: [14 32 32 77] <nil>
}
