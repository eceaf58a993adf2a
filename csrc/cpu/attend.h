// One head's attention for a single query, as a decoding step needs it. Keys and values are read where they
// lie.
#ifndef GODALI_CPU_ATTEND_H_
#define GODALI_CPU_ATTEND_H_

#include <utility>

#include "softmax.h"

namespace godali::cpu {

// Twice `Lanes` neighbouring elements, as floats in an order that depends only on their type.
template <int Lanes>
struct Chunk {
  using Vector = typename Vectors<float, Lanes>::Type;
  using Bits = typename Vectors<uint32_t, Lanes>::Type;
  Vector first{}, second{};

  GD_INLINE void load(const float* x) {
    first = reinterpret_cast<const Vector*>(x)[0], second = reinterpret_cast<const Vector*>(x)[1];
  }
  GD_INLINE void load(const bf16* x) {
    const Bits pairs = *reinterpret_cast<const Bits*>(x);
    first = (Vector)(pairs << 16), second = (Vector)(pairs & 0xffff0000u);
  }
  GD_INLINE void store(float* x) const {
    reinterpret_cast<Vector*>(x)[0] = first, reinterpret_cast<Vector*>(x)[1] = second;
  }
  GD_INLINE void store(bf16* x) const {
    Bits low, high;
    round_to_bf16(first, low), round_to_bf16(second, high);
    *reinterpret_cast<Bits*>(x) = low | high << 16;
  }
};

// Leaves in lane l of x[0] the sum of the lanes of x[l].
template <uint32_t... Lane>
GD_INLINE void sum_each(typename Chunk<sizeof...(Lane)>::Vector* x,
                        std::integer_sequence<uint32_t, Lane...>) {
  using Bits = typename Chunk<sizeof...(Lane)>::Bits;
#pragma GCC unroll 4
  for (int n = sizeof...(Lane) / 2; n > 0; n /= 2) {
#pragma GCC unroll 8
    for (int i = 0; i < n; i++) {
      x[i] = __builtin_shuffle(x[2 * i], x[2 * i + 1], Bits{2 * Lane...}) +
             __builtin_shuffle(x[2 * i], x[2 * i + 1], Bits{2 * Lane + 1 ...});
    }
  }
}

// The rows that a query attends to.
template <class T>
struct Attended {
  const T *keys, *values;  // the head's columns of row 0
  int64_t key_stride, value_stride;
  const int32_t* rows;  // n of them, the last repeated up to a multiple of 16
  int n;                // at least 1
};

// Added to the scores of the last keys, from the right place on, this hides those past the end.
constexpr float kNone = -INFINITY;
constexpr float kHidden[32] = {0,     0,     0,     0,     0,     0,     0,     0,     0,     0,     0,
                               0,     0,     0,     0,     0,     kNone, kNone, kNone, kNone, kNone, kNone,
                               kNone, kNone, kNone, kNone, kNone, kNone, kNone, kNone, kNone, kNone};

// Does `attend` for a head whose width d is a multiple of 2 Lanes.
template <int Lanes, class T>
GD_INLINE float attend_by(const T* q, int d, const Attended<T>& to, float* p, T* out) {
  using Vector = typename Chunk<Lanes>::Vector;
  const int n = to.n;
  const float scale = 1 / sqrtf(d);
  for (int t = 0; t < n; t += Lanes) {
    Vector dots[Lanes] = {};
    for (int j = 0; j < d; j += 2 * Lanes) {
      Chunk<Lanes> query, key;
      query.load(q + j);
#pragma GCC unroll 16
      for (int l = 0; l < Lanes; l++) {
        key.load(to.keys + to.rows[t + l] * to.key_stride + j);
        dots[l] += query.first * key.first;
        dots[l] += query.second * key.second;
      }
    }
    sum_each(dots, std::make_integer_sequence<uint32_t, Lanes>{});
    const float* hidden = kHidden + 16 - std::min(Lanes, n - t);
    *reinterpret_cast<Vector*>(p + t) = dots[0] * scale + *reinterpret_cast<const Vector*>(hidden);
  }
  const Softmax softmax = exponentiate(p, round_up(n, Lanes), p);
  for (int j = 0; j < d; j += 2 * Lanes) {
    Chunk<Lanes> sums[4], value;
    for (int t = 0; t < n; t += 4) {
#pragma GCC unroll 4
      for (int u = 0; u < 4; u++) {
        value.load(to.values + to.rows[t + u] * to.value_stride + j);
        sums[u].first += p[t + u] * value.first, sums[u].second += p[t + u] * value.second;
      }
    }
    value.first = (sums[0].first + sums[1].first + (sums[2].first + sums[3].first)) * softmax.inverse;
    value.second = (sums[0].second + sums[1].second + (sums[2].second + sums[3].second)) * softmax.inverse;
    value.store(out + j);
  }
  return softmax.lse;
}

// Sets out = softmax(q keys' / sqrt(d)) values, and returns the log of the softmax's denominator.
// p is working memory as long as to.rows.
template <class W, class T>
GD_INLINE float attend(const T* q, int d, const Attended<T>& to, float* p, T* out) {
  return d % (2 * W::kLanes) == 0 ? attend_by<W::kLanes>(q, d, to, p, out) : attend_by<4>(q, d, to, p, out);
}

}  // namespace godali::cpu
#endif  // GODALI_CPU_ATTEND_H_
