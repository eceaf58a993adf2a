// The softmax that attention, the loss and beam search share.
#ifndef GODALI_CPU_SOFTMAX_H_
#define GODALI_CPU_SOFTMAX_H_

#include "backend.h"

namespace godali::cpu {

struct Softmax {
  float lse() const { return largest + logf(sum); }  // log of the sum of e^x

  float largest, sum;
  float inverse;  // what turns the exponentials into probabilities
};

// Writes e^(x - max x) to `exponentials`, which may be x itself. n is at least 1.
template <class T>
GD_INLINE Softmax exponentiate(const T* x, int n, float* exponentials) {
  // Floats compare as these integers do, and a maximum of integers vectorises.
  const auto ordered = [](int32_t bits) { return bits ^ ((bits >> 31) & 0x7fffffff); };
  int32_t top = INT32_MIN;
  for (int j = 0; j < n; j++) top = std::max(top, ordered(bit_cast<int32_t>(widen(x[j]))));
  const float largest = bit_cast<float>(ordered(top));
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int j = 0; j < n; j++) {
    exponentials[j] = fast_exp(widen(x[j]) - largest);
    sum += exponentials[j];
  }
  return {largest, sum, 1 / sum};
}

}  // namespace godali::cpu
#endif  // GODALI_CPU_SOFTMAX_H_
