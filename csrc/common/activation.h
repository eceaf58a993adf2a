// Activation functions and their slopes.
#ifndef GODALI_COMMON_ACTIVATION_H_
#define GODALI_COMMON_ACTIVATION_H_

#include "scalar.h"

namespace godali {

// 1 / (1 + e^-x). The numerator is chosen by a mask, because a branch would keep a loop scalar.
GD_INLINE float sigmoid(float x) {
  const float e = fast_exp(-fabsf(x));
  const uint32_t negative = bit_cast<int32_t>(x) >> 31;
  return bit_cast<float>((bit_cast<uint32_t>(e) & negative) | (bit_cast<uint32_t>(1.f) & ~negative)) /
         (1 + e);
}

// tanh to an absolute 1e-6.
GD_INLINE float fast_tanh(float x) {
  const float e = fast_exp(-2 * fabsf(x));
  return copysignf((1 - e) / (1 + e), x);
}

GD_INLINE float swish(float x) { return x * sigmoid(x); }

GD_INLINE float swish_slope(float x) {
  const float s = sigmoid(x);
  return s + x * s * (1 - s);
}

// Which of a pair maxout takes: the larger, the first of equals, or a NaN.
GD_INLINE bool second_wins(float first, float second) { return (first < second) | (second != second); }

GD_INLINE float maxout(float first, float second) { return second_wins(first, second) ? second : first; }

}  // namespace godali
#endif  // GODALI_COMMON_ACTIVATION_H_
