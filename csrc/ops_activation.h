// Activations that a matrix product cannot apply itself, because their gradient needs their input.
#ifndef GODALI_OPS_ACTIVATION_H_
#define GODALI_OPS_ACTIVATION_H_

#include "matrix.h"

#define GD_ACTIVATION_OPERATORS(X) X(swish_forward) X(swish_backward) X(maxout_forward) X(maxout_backward)

// y = x / (1 + e^-x).
typedef struct gd_swish_forward_args {
  gd_matrix x, y;  // m x n, T; may be the same
} gd_swish_forward_args;

// Turns the gradient by y into that by x.
typedef struct gd_swish_backward_args {
  gd_matrix x, gradient;  // m x n, T
} gd_swish_backward_args;

// y[i][j] = max(x[i][2j], x[i][2j + 1]).
typedef struct gd_maxout_forward_args {
  gd_matrix x;  // m x 2n, T
  gd_matrix y;  // m x n, T
} gd_maxout_forward_args;

// dx is dy at the larger of each pair, or at the first of equals, and 0 at the other.
typedef struct gd_maxout_backward_args {
  gd_matrix x, dx;  // m x 2n, T
  gd_matrix dy;     // m x n, T
} gd_maxout_backward_args;

#endif  // GODALI_OPS_ACTIVATION_H_
