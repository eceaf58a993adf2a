// Activation functions and their slopes.
#ifndef GODALI_COMMON_ACTIVATION_H_
#define GODALI_COMMON_ACTIVATION_H_

#include "scalar.h"

namespace godali {

// 1 / (1 + e^-x); NaN for NaN.
GD_INLINE float sigmoid(float x) { return 1 / (1 + fast_exp(x < -80.f ? 80.f : -x)); }

GD_INLINE float swish(float x) { return x * sigmoid(x); }

GD_INLINE float swish_slope(float x) {
  const float s = sigmoid(x);
  return s + x * s * (1 - s);
}

}  // namespace godali
#endif  // GODALI_COMMON_ACTIVATION_H_
