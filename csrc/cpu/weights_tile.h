// The register kernel of weights.h. A file includes it after choosing an instruction set, and gives it an Op:
//   kEncoding, kBias;  kLanes and kVectors, whose product is a strip's columns;  kRows, the most of a tile;
//   add(sums, a, b), the sums plus the product of each lane's words.
#ifndef GODALI_CPU_WEIGHTS_TILE_H_
#define GODALI_CPU_WEIGHTS_TILE_H_

#include "weights.h"

namespace godali::cpu {
namespace {

// Sums the products of a tile's words. With more to do than this, the compiler spills the sums.
template <class Op, int Rows>
__attribute__((noinline)) void sum_rows(const WeightTile& t, typename Op::Sums* __restrict to) {
  constexpr int kVectors = Op::kVectors;
  using Words = typename Vectors<int32_t, Op::kLanes>::Type;
  typename Op::Sums sums[Rows * kVectors];
#pragma GCC unroll 24
  for (int x = 0; x < Rows * kVectors; x++) sums[x] = typename Op::Sums{};
  const Words* b = reinterpret_cast<const Words*>(t.b);
  const char* ahead = t.ahead;
  const int32_t *a = t.a, *end = a + t.words;
  const int64_t stride = t.stride, pace = t.pace;
  do {
    __builtin_prefetch(ahead, 0, 2);
    if constexpr (kVectors > 2) __builtin_prefetch(ahead + (pace >> 1), 0, 2);
#pragma GCC unroll 24
    for (int x = 0; x < Rows * kVectors; x++) {
      sums[x] = Op::add(sums[x], Words{} + a[x / kVectors * stride], b[x % kVectors]);
    }
    b += kVectors, ahead += pace;
  } while (++a < end);
#pragma GCC unroll 24
  for (int x = 0; x < Rows * kVectors; x++) to[x] = sums[x];
}

template <class Op, int Rows = Op::kRows>
GD_INLINE void sum_tile(const WeightTile& t, int rows, typename Op::Sums* to) {
  if (rows == Rows) return sum_rows<Op, Rows>(t, to);
  if constexpr (Rows > 1) sum_tile<Op, Rows - 1>(t, rows, to);
}

// Calls f(i, v, x) with each vector x of a tile's product.
template <class Op, class F>
GD_INLINE void for_products(const WeightTile& t, int rows, const typename Op::Sums* sums, const F& f) {
  using Floats = typename Vectors<float, Op::kLanes>::Type;
  const Floats* column_scale = reinterpret_cast<const Floats*>(t.column_scale);
  for (int64_t i = t.i, end = i + rows; i < end; i++, sums += Op::kVectors) {
    if constexpr (Op::kEncoding == Encoding::kInt8) {
      const int32_t offset = static_cast<uint32_t>(t.row_sum[i]) * Op::kBias;
      const float scale = t.row_scale[i];
#pragma GCC unroll 4
      for (int v = 0; v < Op::kVectors; v++)
        f(i, v, __builtin_convertvector(sums[v] + offset, Floats) * scale * column_scale[v]);
    } else {
#pragma GCC unroll 4
      for (int v = 0; v < Op::kVectors; v++) f(i, v, sums[v]);
    }
  }
}

template <class Op>
__attribute__((flatten)) void multiply_tile(const gd_matmul_args& args, const WeightTile& t, int rows) {
  constexpr int kLanes = Op::kLanes, kVectors = Op::kVectors, kColumns = kLanes * kVectors;
  using Floats = typename Vectors<float, kLanes>::Type;
  using Halves = typename Vectors<uint16_t, kLanes>::Type;
  typename Op::Sums sums[Op::kRows * kVectors];
  sum_tile<Op>(t, rows, sums);
  const int64_t j = t.j, columns = std::min<int64_t>(kColumns, args.c.cols - j);
  if (columns < kColumns || args.alpha != 1 || args.addend.data || args.gate.data) {
    Floats product[kVectors];
    return for_products<Op>(t, rows, sums, [&](int64_t i, int v, Floats x) {
      product[v] = x;
      if (v == kVectors - 1) finish_run(args, i, j, columns, reinterpret_cast<float*>(product));
    });
  }
  // A layer's own case of finish_run stays in the registers.
  static constexpr float kNoBias[kColumns] = {};
  const Floats* bias = reinterpret_cast<const Floats*>(args.bias.data ? row(args.bias, 0) + j : kNoBias);
  const Floats least = Floats{} + (args.activation == GD_RELU ? 0 : -INFINITY);
  const auto finish = [=](int v, Floats x) {
    asm("vmaxps %2, %1, %0"
        : "=v"(x)
        : "v"(least), "v"(x + bias[v]));  // which keeps a NaN in its last operand
    return x;
  };
  const int64_t stride = args.c.stride;
  if (args.c.dtype == GD_F32) {
    return for_products<Op>(t, rows, sums, [=, c = row(args.c, 0) + j](int64_t i, int v, Floats x) {
      reinterpret_cast<Floats*>(c + i * stride)[v] = finish(v, x);
    });
  }
  for_products<Op>(t, rows, sums, [=, c = row<bf16>(args.c, 0) + j](int64_t i, int v, Floats x) {
    typename Vectors<uint32_t, kLanes>::Type rounded;
    round_to_bf16(finish(v, x), rounded);
    reinterpret_cast<Halves*>(c + i * stride)[v] = __builtin_convertvector(rounded, Halves);
  });
}

template <class Op>
constexpr WeightKernel kernel_of{Op::kEncoding, Op::kLanes * Op::kVectors, Op::kRows, Op::kBias,
                                 multiply_tile<Op>};

}  // namespace
}  // namespace godali::cpu
#endif  // GODALI_CPU_WEIGHTS_TILE_H_
