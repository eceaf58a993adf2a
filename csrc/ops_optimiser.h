// Operators that turn gradients into new weights. Those that read a gradient last also set it to 0,
// in a skipped step too, so that the next backward passes only ever add.
#ifndef GODALI_OPS_OPTIMISER_H_
#define GODALI_OPS_OPTIMISER_H_

#include "matrix.h"

#define GD_OPTIMISER_OPERATORS(X) X(clip) X(adam) X(momentum) X(descend)

// The one row of a `state` matrix (1 x 4, F32), which starts at 0.
typedef struct gd_step_state {
  float norm;     // of the whole gradient
  float factor;   // to multiply the gradient by; 0 skips the step
  float steps;    // not skipped, this one included
  float skipped;  // in a row
} gd_step_state;

// Begins a step: norm = |gradient|, factor = min(1, max_norm / norm). If the norm is not finite the step is
// skipped. Once max_skipped have been in a row, so is every later one, and the host need look only seldom.
typedef struct gd_clip_args {
  gd_matrix gradient;  // 1 x n, F32
  gd_matrix state;
  float max_norm;
  int32_t max_skipped;
} gd_clip_args;

// Weights and how far to move them. An update u gives, with r = rate[0][0],
// weights = weights (1 - r decay) - r scale u, and rounded = weights. A skipped step changes neither.
typedef struct gd_update {
  gd_matrix weights;  // m x n, F32
  gd_matrix rounded;  // optional, m x n, BF16
  gd_matrix rate;     // 1 x 1, F32
  gd_matrix state;
  float scale, decay;
} gd_update;

// With g = factor gradient + l2 weights and t = steps: mean += (1 - beta1) (g - mean);
// square += (1 - beta2) (g g - square); u = mean / (1 - beta1^t) / (sqrt(square / (1 - beta2^t)) + epsilon).
// A skipped step changes neither moment.
typedef struct gd_adam_args {
  gd_update update;
  gd_matrix gradient, mean, square;  // m x n, F32
  float beta1, beta2, epsilon, l2;
} gd_adam_args;

// Nesterov momentum of length 1. With g = factor gradient: velocity = beta velocity + g;
// u = g + beta velocity; direction = u / |u| in the Frobenius norm, or 0 where u is.
// A skipped step leaves velocity alone and gives direction 0.
typedef struct gd_momentum_args {
  gd_matrix gradient, velocity;  // m x n, F32
  gd_matrix direction;           // m x n, T
  gd_matrix state;
  float beta;
} gd_momentum_args;

// Applies u = direction.
typedef struct gd_descend_args {
  gd_update update;
  gd_matrix direction;  // m x n, T
} gd_descend_args;

#endif  // GODALI_OPS_OPTIMISER_H_
