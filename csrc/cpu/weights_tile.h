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

template <class Op>
void multiply_tile(const gd_matmul_args& args, const WeightTile& t, int rows) {
  constexpr int kLanes = Op::kLanes, kVectors = Op::kVectors, kColumns = kLanes * kVectors;
  using Floats = typename Vectors<float, kLanes>::Type;
  using Halves = typename Vectors<uint16_t, kLanes>::Type;
  typename Op::Sums sums[Op::kRows * kVectors];
  sum_tile<Op>(t, rows, sums);
  const int64_t columns = std::min<int64_t>(kColumns, args.c.cols - t.j);
  // A layer's own case of finish_run stays in the registers.
  const bool is_layer = columns == kColumns && args.alpha == 1 && !args.addend.data && !args.gate.data;
  const Floats least = Floats{} + (args.activation == GD_RELU ? 0 : -INFINITY);
  const Floats* bias = args.bias.data ? reinterpret_cast<const Floats*>(row(args.bias, 0) + t.j) : nullptr;
  const gd_matrix c = args.c;
  for (int64_t r = 0, i = t.i, j = t.j; r < rows; r++, i++) {
    Floats x[kVectors];
    for (int v = 0; v < kVectors; v++) {
      if constexpr (Op::kEncoding == Encoding::kInt8) {
        x[v] = __builtin_convertvector(sums[r * kVectors + v] + t.row_sum[i] * Op::kBias, Floats) *
               t.row_scale[i] * reinterpret_cast<const Floats*>(t.column_scale)[v];
      } else {
        x[v] = sums[r * kVectors + v];
      }
    }
    if (!is_layer) {
      Floats product[kVectors];
      for (int v = 0; v < kVectors; v++) product[v] = x[v];
      finish_run(args, i, j, columns, reinterpret_cast<float*>(product));
      continue;
    }
    for (int v = 0; v < kVectors; v++) {
      if (bias) x[v] += bias[v];
      asm("vmaxps %0, %1, %0" : "+v"(x[v]) : "v"(least));  // which keeps x's NaN
    }
    if (c.dtype == GD_F32) {
      for (int v = 0; v < kVectors; v++) reinterpret_cast<Floats*>(row(c, i) + j)[v] = x[v];
      continue;
    }
    for (int v = 0; v < kVectors; v++) {
      typename Vectors<uint32_t, kLanes>::Type rounded;
      round_to_bf16(x[v], rounded);
      reinterpret_cast<Halves*>(row<bf16>(c, i) + j)[v] = __builtin_convertvector(rounded, Halves);
    }
  }
}

template <class Op>
constexpr WeightKernel kernel_of{Op::kEncoding, Op::kLanes* Op::kVectors, Op::kRows, Op::kBias,
                                 multiply_tile<Op>};

}  // namespace
}  // namespace godali::cpu
#endif  // GODALI_CPU_WEIGHTS_TILE_H_
