// Selection without branches, for the bars of beam search and of the neighbour search.
#ifndef GODALI_CPU_KTH_H_
#define GODALI_CPU_KTH_H_

#include "backend.h"

namespace godali::cpu {

// The k-th highest of N values, or -infinity if k is above N.
template <int N>
GD_INLINE float kth_highest(const float* values, int k) {
  int32_t as_high[N] = {};
  for (int i = 0; i < N; i++) {
#pragma omp simd
    for (int j = 0; j < N; j++) as_high[j] += values[i] >= values[j];
  }
  float best = -INFINITY;
#pragma omp simd reduction(max : best)
  for (int j = 0; j < N; j++) best = std::max(best, as_high[j] >= k ? values[j] : -INFINITY);
  return best;
}

}  // namespace godali::cpu
#endif  // GODALI_CPU_KTH_H_
