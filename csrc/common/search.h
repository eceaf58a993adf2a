// The per-element maths of beam search.
#ifndef GODALI_COMMON_SEARCH_H_
#define GODALI_COMMON_SEARCH_H_

#include "scalar.h"

namespace godali {

GD_INLINE float log_mixture(float p, float q, float share) {
  return fast_log((1 - share) * p + share * q + 1e-37f);
}

// The log probability of an id that need not be among the n logits.
GD_INLINE float asked_score(const float* logits, int n, int id, float lse) {
  return id >= 0 && id < n ? logits[id] - lse : -INFINITY;
}

}  // namespace godali
#endif  // GODALI_COMMON_SEARCH_H_
