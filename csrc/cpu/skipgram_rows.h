// Sums and products of scattered rows, whose length d is a multiple of GD_SKIPGRAM_LANES.
// W is the Worker that runs them.
#ifndef GODALI_CPU_SKIPGRAM_ROWS_H_
#define GODALI_CPU_SKIPGRAM_ROWS_H_

#include "backend.h"

namespace godali::cpu::rows {

struct Term {
  const float* row;
  float weight;
};

template <class W>
GD_INLINE const typename W::Vector& vector_at(const float* x) {
  return *reinterpret_cast<const typename W::Vector*>(x);
}

// out = the sum of weight row over term(0) to term(count - 1), in that order. out may be one of the rows.
// Each strip of Strip vectors is summed in registers.
template <class W, int Strip = 8, class F>
GD_INLINE void combine(float* out, int d, int count, const F& term, int j = 0) {
  for (; j + Strip * W::kLanes <= d; j += Strip * W::kLanes) {
    typename W::Vector sums[Strip] = {};
    for (int k = 0; k < count; k++) {
      const Term t = term(k);
      for (int s = 0; s < Strip; s++) sums[s] += t.weight * vector_at<W>(t.row + j + s * W::kLanes);
    }
#pragma GCC unroll 8
    for (int s = 0; s < Strip; s++) *reinterpret_cast<typename W::Vector*>(out + j + s * W::kLanes) = sums[s];
  }
  if constexpr (Strip * W::kLanes > GD_SKIPGRAM_LANES) combine<W, Strip / 2>(out, d, count, term, j);
}

template <int Lanes>
GD_INLINE float lane_sum(const typename Worker<Lanes>::Vector& x) {
  if constexpr (Lanes == 4) {
    return (x[0] + x[2]) + (x[1] + x[3]);
  } else {
    typename Worker<Lanes / 2>::Vector halves[2];
    memcpy(halves, &x, sizeof halves);
    return lane_sum<Lanes / 2>(halves[0] + halves[1]);
  }
}

// out[k] = x . others[k] for k below count, Block rows at a time.
template <class W, int Block = 4>
GD_INLINE void dots(float* out, const float* x, int d, const float* const* others, int count) {
  constexpr int kParts = GD_SKIPGRAM_LANES / W::kLanes;
  for (; count >= Block; count -= Block, others += Block, out += Block) {
    typename W::Vector sums[Block][kParts] = {};
    for (int j = 0; j < d; j += GD_SKIPGRAM_LANES) {
      for (int p = 0; p < kParts; p++) {
        const int at = j + p * W::kLanes;
        for (int k = 0; k < Block; k++) sums[k][p] += vector_at<W>(x + at) * vector_at<W>(others[k] + at);
      }
    }
#pragma GCC unroll 4
    for (int k = 0; k < Block; k++) {
      for (int p = 1; p < kParts; p++) sums[k][0] += sums[k][p];
      out[k] = lane_sum<W::kLanes>(sums[k][0]);
    }
  }
  if constexpr (Block > 1) dots<W, Block / 2>(out, x, d, others, count);
}

GD_INLINE void prefetch(const float* x, int d) {
  for (int j = 0; j < d; j += GD_SKIPGRAM_LANES) __builtin_prefetch(x + j);
}

}  // namespace godali::cpu::rows
#endif  // GODALI_CPU_SKIPGRAM_ROWS_H_
