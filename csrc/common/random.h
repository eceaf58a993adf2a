// Counter-based random numbers: a value depends on its key alone, not on the thread or order that asks.
#ifndef GODALI_COMMON_RANDOM_H_
#define GODALI_COMMON_RANDOM_H_

#include "../ops_model.h"
#include "scalar.h"

namespace godali {

// A bijection in which every input bit reaches every output bit.
GD_INLINE uint32_t mix(uint32_t x) {
  x = (x ^ (x >> 16)) * 0x7feb352du;
  x = (x ^ (x >> 15)) * 0x846ca68bu;
  return x ^ (x >> 16);
}

// The value at `counter` in the random sequence that `key` names.
GD_INLINE uint32_t random_bits(uint32_t key, uint32_t counter) { return mix(key + counter * 0x9e3779b9u); }

// The dropout factors of one row: 0 for a dropped unit, else 1 / (1 - rate).
class DropoutRow {
 public:
  GD_INLINE DropoutRow(const gd_dropout& d, int64_t row)
      : key_(d.rate > 0
                 ? random_bits(reinterpret_cast<const uint32_t*>(d.tokens.data)[row * d.tokens.stride + 2],
                               d.site)
                 : 0),
        threshold_(static_cast<int32_t>(d.rate * 16777216.f)),
        kept_(1 / (1 - d.rate)) {}

  GD_INLINE float operator()(uint32_t unit) const {
    return static_cast<int32_t>(random_bits(key_, unit) >> 8) < threshold_ ? 0.f : kept_;
  }

 private:
  uint32_t key_;
  int32_t threshold_;
  float kept_;
};

}  // namespace godali
#endif  // GODALI_COMMON_RANDOM_H_
