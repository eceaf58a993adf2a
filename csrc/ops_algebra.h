// Operators of plain linear algebra.
#ifndef GODALI_OPS_ALGEBRA_H_
#define GODALI_OPS_ALGEBRA_H_

#include "matrix.h"

#define GD_ALGEBRA_OPERATORS(X) X(matmul) X(set_constant) X(column_sums) X(convert) X(zero)

enum { GD_IDENTITY = 0, GD_RELU = 1 };

// c = activation(alpha A B + beta addend + bias), then 0 wherever gate <= 0.
// A is a, or its transpose, m x k; B likewise, k x n; k is at least 1. fp32 products are true fp32.
// c must not overlap a or b. Where c is BF16, a back end may round the bias to BF16 first.
// Where a device's `products` are "int16", a BF16 element is first rounded to 1 / 32,000 of the length of its
// run of 256 along k; a run longer than 1e19 then gives NaN, and one shorter than 1e-17 loses precision.
// "int15" is the same with 16,000, but leaves the products with what set_constant has packed in bf16.
typedef struct gd_matmul_args {
  gd_matrix a, b;          // T
  gd_matrix c;             // m x n, T or F32
  gd_matrix addend;        // optional, m x n, of c's type; may be c itself
  gd_matrix bias;          // optional, 1 x n, F32
  gd_matrix rounded_bias;  // optional, 1 x n, BF16: the bias rounded, to save a back end that work
  gd_matrix gate;          // optional, m x n, of c's type: a ReLU's output, in its backward pass
  float alpha, beta;
  int32_t transpose_a, transpose_b;
  int32_t activation;
  // b changes only as a whole, by upload, convert, adam or descend, so a back end may keep a repacked copy.
  int32_t constant_b;
} gd_matmul_args;

// Converts a layer's weights for use as matmul's constant_b, whole and transposed, by an `a` that is not.
// What `to` holds for any other use is undefined, unless it is `from` itself: a back end may keep the values
// elsewhere. With int8, which only a CPU with AVX2 has, each row of `from`, and in a product each row of `a`,
// is rounded to multiples of 1 / 127 of its largest size or of 1e-30. Their products are then summed exactly.
typedef struct gd_set_constant_args {
  gd_matrix from;  // n x k, F32; with int8, k is at most 65,536
  gd_matrix to;    // n x k, T
  int32_t int8;
} gd_set_constant_args;

// sums[j] += sum over i of x[i][j].
typedef struct gd_column_sums_args {
  gd_matrix x;     // m x n, T
  gd_matrix sums;  // 1 x n, F32
} gd_column_sums_args;

// to = from, rounded to nearest even. Each is F32 or BF16.
typedef struct gd_convert_args {
  gd_matrix from, to;
} gd_convert_args;

// x = 0, for any type.
typedef struct gd_zero_args {
  gd_matrix x;
} gd_zero_args;

#endif  // GODALI_OPS_ALGEBRA_H_
