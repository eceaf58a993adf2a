// The one kind of operand that operators take.
#ifndef GODALI_MATRIX_H_
#define GODALI_MATRIX_H_

#include <stdint.h>

enum { GD_F32 = 0, GD_BF16 = 1, GD_I32 = 2 };

// A row-major matrix in device memory. Every row starts on a multiple of 16 bytes. An operator writes
// nothing between the end of a row and the start of the next, and its result does not depend on what is
// there. An optional operand is absent when `data` is 0.
//
// In the operators' comments, T stands for the call's working type: F32 or BF16, the same for all its T
// operands. Sums are always taken in fp32 or better.
typedef struct gd_matrix {
  uintptr_t data;
  int64_t rows, cols;
  int64_t stride;  // in elements
  int32_t dtype;
} gd_matrix;

#endif  // GODALI_MATRIX_H_
