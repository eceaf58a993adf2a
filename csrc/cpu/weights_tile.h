// The register kernel of weights.h. A file includes it after choosing an instruction set, and gives it an Op:
//   kEncoding, kBias;  kLanes and kVectors, whose product is a strip's columns;  kRows, the most of a tile;
//   add(sums, a, b), which adds the product of each lane's words to its sum.
#ifndef GODALI_CPU_WEIGHTS_TILE_H_
#define GODALI_CPU_WEIGHTS_TILE_H_

#include "weights.h"

namespace godali::cpu {
namespace {

template <class Op, int Rows>
void multiply_rows(const gd_matmul_args& args, const WeightTile& t) {
  constexpr int kLanes = Op::kLanes, kVectors = Op::kVectors, kColumns = kLanes * kVectors;
  constexpr bool kInt8 = Op::kEncoding == Encoding::kInt8;
  using Words = typename Vectors<int32_t, kLanes>::Type;
  using Floats = typename Vectors<float, kLanes>::Type;
#define GD_EACH_SUM                                                           \
  _Pragma("GCC unroll 24") for (int x = 0, i = 0, v = 0; x < Rows * kVectors; \
                                x++, i = x / kVectors, v = x % kVectors)
  typename Op::Sums sums[Rows][kVectors];
  GD_EACH_SUM {
    sums[i][v] = typename Op::Sums{};
    if constexpr (Op::kBias != 0) sums[i][v] += t.row_sum[t.i + i] * Op::kBias;
  }
  const Words* b = reinterpret_cast<const Words*>(t.b);
  const char* ahead = t.ahead;
  const int32_t *a = t.a, *end = a + t.words;
  const int64_t stride = t.stride, pace = t.pace;
  do {
    __builtin_prefetch(ahead, 0, 2);
    if constexpr (kColumns > 16) __builtin_prefetch(ahead + pace / 2, 0, 2);
    Words columns[kVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kVectors; v++) columns[v] = b[v];
    GD_EACH_SUM Op::add(sums[i][v], Words{} + a[i * stride], columns[v]);
    b += kVectors, ahead += pace;
  } while (++a < end);

  Floats c[Rows][kVectors];
  GD_EACH_SUM {
    c[i][v] = __builtin_convertvector(sums[i][v], Floats);
    if (kInt8) c[i][v] *= t.row_scale[t.i + i] * reinterpret_cast<const Floats*>(t.column_scale)[v];
  }
  if (t.j + kColumns > args.c.cols || args.alpha != 1 || args.addend.data || args.gate.data) {
    alignas(64) float product[Rows][kColumns];
    GD_EACH_SUM reinterpret_cast<Floats*>(product[i])[v] = c[i][v];
#pragma GCC unroll 1
    for (int i = 0; i < Rows; i++) {
      finish_run(args, t.i + i, t.j, std::min<int64_t>(kColumns, args.c.cols - t.j), product[i]);
    }
    return;
  }
  // A layer's own case of finish_run, without leaving the registers.
  if (args.bias.data) GD_EACH_SUM c[i][v] += reinterpret_cast<const Floats*>(row(args.bias, 0) + t.j)[v];
  if (args.activation == GD_RELU) GD_EACH_SUM c[i][v] = c[i][v] < 0 ? 0 : c[i][v];
  const int64_t down = args.c.stride;
  if (args.c.dtype == GD_BF16) {
    bf16* to = row<bf16>(args.c, t.i) + t.j;
    using Halves = typename Vectors<uint16_t, kLanes>::Type;
    GD_EACH_SUM {
      typename Vectors<uint32_t, kLanes>::Type rounded;
      round_to_bf16(c[i][v], rounded);
      reinterpret_cast<Halves*>(to + i * down)[v] = __builtin_convertvector(rounded, Halves);
    }
  } else {
    float* to = row(args.c, t.i) + t.j;
    GD_EACH_SUM reinterpret_cast<Floats*>(to + i * down)[v] = c[i][v];
  }
#undef GD_EACH_SUM
}

template <class Op, int Rows = Op::kRows>
void multiply_tile(const gd_matmul_args& args, const WeightTile& t, int rows) {
  if (rows == Rows) return multiply_rows<Op, Rows>(args, t);
  if constexpr (Rows > 1) multiply_tile<Op, Rows - 1>(args, t, rows);
}

template <class Op>
constexpr WeightKernel kernel_of{Op::kEncoding, Op::kLanes* Op::kVectors, Op::kRows, Op::kBias,
                                 multiply_tile<Op>};

}  // namespace
}  // namespace godali::cpu
#endif  // GODALI_CPU_WEIGHTS_TILE_H_
