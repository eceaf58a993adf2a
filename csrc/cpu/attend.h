// One head's attention for single queries, as a decoding step needs it. Keys and values are read where they
// lie.
#ifndef GODALI_CPU_ATTEND_H_
#define GODALI_CPU_ATTEND_H_

#include <utility>

#include "softmax.h"

namespace godali::cpu {

// Neighbouring elements of a row, as N vectors of floats in an order that depends only on their type.
template <int Lanes, int N>
struct Chunk {
  static constexpr int kLanes = Lanes, kVectors = N, kWidth = Lanes * N;
  using Vector = typename Vectors<float, Lanes>::Type;
  using Bits = typename Vectors<uint32_t, Lanes>::Type;

  static GD_INLINE void load(const float* x, int v, Vector& to) {
    to = reinterpret_cast<const Vector*>(x)[v];
  }
  static GD_INLINE void load(const bf16* x, int v, Vector& to) {
    const Bits pairs = reinterpret_cast<const Bits*>(x)[v / 2];
    to = (Vector)(v % 2 ? pairs & 0xffff0000u : pairs << 16);
  }
  // Stores vectors v and v + 1.
  static GD_INLINE void store(float* x, int v, Vector first, Vector second) {
    reinterpret_cast<Vector*>(x)[v] = first, reinterpret_cast<Vector*>(x)[v + 1] = second;
  }
  static GD_INLINE void store(bf16* x, int v, Vector first, Vector second) {
    Bits low, high;
    round_to_bf16(first, low), round_to_bf16(second, high);
    reinterpret_cast<Bits*>(x)[v / 2] = low | high << 16;
  }
};

// Some queries that attend to the same rows: those of one head, or the heads of one.
template <class T>
struct Queries {
  const T *q, *keys, *values;  // of the first query; keys and values in row 0
  T* out;
  int count, d;
  int64_t q_step, out_step, key_step;  // from one query to the next; key_step moves the values too
  int64_t key_stride, value_stride;
  const int32_t* rows;  // n of them, the last repeated up to a multiple of 16
  int n;                // at least 1
};

// Shares the lanes of `dots` equally among `Keys` rows. A row's lanes sum to its product with q.
template <class C, int Keys, class T, uint32_t... Lane>
GD_INLINE void dot_rows(const T* q, const T* keys, int64_t stride, const int32_t* rows,
                        typename C::Vector& dots, std::integer_sequence<uint32_t, Lane...> lanes) {
  typename C::Vector x, y;
  if constexpr (Keys == 1) {
#pragma GCC unroll 16
    for (int v = 0; v < C::kVectors; v++) {
      C::load(q, v, x), C::load(keys + *rows * stride, v, y);
      dots = v == 0 ? x * y : dots + x * y;
    }
  } else {
    dot_rows<C, Keys / 2>(q, keys, stride, rows, x, lanes);
    dot_rows<C, Keys / 2>(q, keys, stride, rows + Keys / 2, y, lanes);
    dots = __builtin_shuffle(x, y, typename C::Bits{2 * Lane...}) +
           __builtin_shuffle(x, y, typename C::Bits{2 * Lane + 1 ...});
  }
}

// Added to the scores of the last keys, from the right place on, this hides those past the end.
constexpr float kNone = -INFINITY;
constexpr float kHidden[32] = {0,     0,     0,     0,     0,     0,     0,     0,     0,     0,     0,
                               0,     0,     0,     0,     0,     kNone, kNone, kNone, kNone, kNone, kNone,
                               kNone, kNone, kNone, kNone, kNone, kNone, kNone, kNone, kNone, kNone};

// Does `attend` where a head is whole chunks. Each stage takes all the queries, so that their latencies
// overlap.
template <class C, class T>
GD_INLINE void attend_by(const Queries<T>& a, float* weights, Softmax* softmax) {
  using Vector = typename C::Vector;
  constexpr int kLanes = C::kLanes;
  const int n = a.n, padded = round_up(n, kLanes);
  const float scale = 1 / sqrtf(a.d);
  for (int i = 0; i < a.count; i++) {
    for (int t = 0; t < n; t += kLanes) {
      Vector scores = *reinterpret_cast<const Vector*>(kHidden + 16 - std::min(kLanes, n - t)), dots;
      for (int j = 0; j < a.d; j += C::kWidth) {
        dot_rows<C, kLanes>(a.q + i * a.q_step + j, a.keys + i * a.key_step + j, a.key_stride, a.rows + t,
                            dots, std::make_integer_sequence<uint32_t, kLanes>{});
        scores += dots * scale;
      }
      *reinterpret_cast<Vector*>(weights + i * padded + t) = scores;
    }
  }
  for (int i = 0; i < a.count; i++)
    softmax[i] = exponentiate(weights + i * padded, padded, weights + i * padded);
  for (int i = 0; i < a.count; i++) {
    for (int j = 0; j < a.d; j += C::kWidth) {
      Vector sums[C::kVectors], value;
#pragma GCC unroll 16
      for (int v = 0; v < C::kVectors; v++) sums[v] = Vector{};
      for (int t = 0; t < n; t++) {
#pragma GCC unroll 16
        for (int v = 0; v < C::kVectors; v++) {
          C::load(a.values + i * a.key_step + a.rows[t] * a.value_stride + j, v, value);
          sums[v] += weights[i * padded + t] * value;
        }
      }
#pragma GCC unroll 8
      for (int v = 0; v < C::kVectors; v += 2) {
        C::store(a.out + i * a.out_step + j, v, sums[v] * softmax[i].inverse,
                 sums[v + 1] * softmax[i].inverse);
      }
    }
  }
}

// The most queries that `attend` takes.
constexpr int kFewQueries = 8;

// Sets each query's out = softmax(q keys' / sqrt(d)) values. `weights` has room for a.rows for each query.
template <class W, class T>
GD_INLINE void attend(const Queries<T>& a, float* weights, Softmax (&softmax)[kFewQueries]) {
  if constexpr (W::kLanes > 4) {
    if (a.d % 64 == 0) return attend_by<Chunk<W::kLanes, 64 / W::kLanes>>(a, weights, softmax);
  }
  attend_by<Chunk<4, 2>>(a, weights, softmax);
}

}  // namespace godali::cpu
#endif  // GODALI_CPU_ATTEND_H_
