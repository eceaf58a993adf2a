// The per-element maths of a skip-gram step.
#ifndef GODALI_COMMON_SKIPGRAM_H_
#define GODALI_COMMON_SKIPGRAM_H_

#include "scalar.h"

namespace godali {

// The derivative by `score` of a pair's loss: of -log sigmoid(score) for a context, whose weight is -1,
// and of -weight log sigmoid(-score) for a negative, whose weight is positive.
GD_INLINE float pair_slope(float score, float weight) {
  // Selecting by sign bits, not comparisons, lets loops vectorise; and e^-|score| cannot overflow.
  const uint32_t sign = 0x80000000u, toward = bit_cast<uint32_t>(score) ^ (bit_cast<uint32_t>(weight) & sign);
  const float small = fast_exp(-fabsf(score));
  return weight * bit_cast<float>(toward & sign ? bit_cast<uint32_t>(small) : bit_cast<uint32_t>(1.f)) /
         (1 + small);
}

// What a row's gradient is multiplied by, given the sum of its squared lengths so far.
GD_INLINE float damped_rate(float rate, float damping, float square) {
  return rate / sqrtf(1 + damping * square);
}

}  // namespace godali
#endif  // GODALI_COMMON_SKIPGRAM_H_
