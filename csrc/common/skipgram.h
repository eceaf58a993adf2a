// The per-element maths of a skip-gram step.
#ifndef GODALI_COMMON_SKIPGRAM_H_
#define GODALI_COMMON_SKIPGRAM_H_

#include "scalar.h"

namespace godali {

// The derivative by `score` of a pair's loss: of -log sigmoid(score) for a context, whose weight is -1,
// and of -weight log sigmoid(-score) for a negative, whose weight is positive.
GD_INLINE float pair_slope(float score, float weight) {
  const float margin = weight < 0 ? score : -score;
  return weight / (1 + fast_exp(margin < 80.f ? margin : 80.f));
}

// What a row's gradient is multiplied by, given the sum of its squared lengths so far.
GD_INLINE float damped_rate(float rate, float damping, float square) {
  return rate / sqrtf(1 + damping * square);
}

}  // namespace godali
#endif  // GODALI_COMMON_SKIPGRAM_H_
