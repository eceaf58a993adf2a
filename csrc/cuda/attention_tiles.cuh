// Tiles of one attention head in shared memory, and a warp's two kinds of product over them: on tensor
// cores for bf16, and in true fp32 for floats.
#ifndef GODALI_CUDA_ATTENTION_TILES_CUH_
#define GODALI_CUDA_ATTENTION_TILES_CUH_

#include "cuda/kernel.cuh"

namespace godali::cuda {

// Most sentences fit in one tile, and small blocks let many be in flight.
constexpr int kTileRows = 32;
constexpr int kWarpRows = 16;
constexpr int kTileThreads = kTileRows / kWarpRows * kWarp;

// The first of this warp's rows in a tile.
__device__ __forceinline__ int warp_row() { return threadIdx.x / kWarp * kWarpRows; }

// A warp's 16 x Columns floats, spread over its lanes as multiply_add leaves them.
// A lane has parts of two rows, its halves, and shares each with its three neighbours.
template <int Columns>
struct Fragment {
  // The row in the tile of one of this lane's halves.
  static __device__ __forceinline__ int row_of(int half) { return warp_row() + lane_index() / 4 + 8 * half; }

  // Calls f(value, half, column) for this lane's values.
  template <class F>
  __device__ __forceinline__ void each(F f) {
    each_with(*this, [&](float& x, float&, int half, int column) { f(x, half, column); });
  }

  // Calls f(value, the other's value, half, column).
  template <class F>
  __device__ __forceinline__ void each_with(Fragment& other, F f) {
#pragma unroll
    for (int n = 0; n < Columns / 8; n++) {
#pragma unroll
      for (int e = 0; e < 4; e++) f(at[n][e], other.at[n][e], e / 2, 8 * n + lane_index() % 4 * 2 + e % 2);
    }
  }

  float at[Columns / 8][4] = {};
};

using Scores = Fragment<kTileRows>;

// Some rows of one head of a matrix.
template <class T>
struct HeadRows {
  T* first;
  int64_t stride;
  int rows, width;
};

// kTileRows x W, padded with zeros. Rows are 16 bytes further apart, to fall in different banks.
template <class T, int W>
struct alignas(16) Tile {
  static constexpr int kRun = kWidest<T>, kRuns = W / kRun;

  // The whole block starts to fill the tile.
  __device__ __forceinline__ void fetch(const HeadRows<T>& from) {
    const int j = threadIdx.x % kRuns * kRun;
#pragma unroll 4
    for (int i = threadIdx.x / kRuns; i < kTileRows; i += kTileThreads / kRuns) {
      const bool real = i < from.rows && j < from.width;
      copy_async(&at[i][j], real ? from.first + i * from.stride + j : from.first, real);
    }
  }

  // A warp writes x by way of its own rows of the tile, so that its stores are wide.
  __device__ __forceinline__ void pass(const Fragment<W>& x, const HeadRows<T>& to) {
    __syncwarp();
#pragma unroll
    for (int n = 0; n < W / 8; n++) {
#pragma unroll
      for (int half = 0; half < 2; half++) {
        T* pair = &at[x.row_of(half)][8 * n + lane_index() % 4 * 2];
        const float first = x.at[n][2 * half], second = x.at[n][2 * half + 1];
        if constexpr (sizeof(T) == 2) {
          *reinterpret_cast<uint32_t*>(pair) = round_pair(first, second);
        } else {
          pair[0] = first, pair[1] = second;
        }
      }
    }
    __syncwarp();
    const int j = lane_index() % kRuns * kRun, end = lesser(warp_row() + kWarpRows, to.rows);
    for (int i = warp_row() + lane_index() / kRuns; i < end && j < to.width; i += kWarp / kRuns) {
      *reinterpret_cast<uint4*>(to.first + i * to.stride + j) = *reinterpret_cast<const uint4*>(&at[i][j]);
    }
  }

  T at[kTileRows][W + kRun];
};

// The dot products of this warp's rows of a with every row of b.
template <int W>
__device__ __forceinline__ Scores dots(const Tile<bf16, W>& a, const Tile<bf16, W>& b) {
  const int lane = lane_index();
  Scores s;
#pragma unroll
  for (int k = 0; k < W; k += 16) {
    uint32_t left[4], right[4];
    load_matrices(left, &a.at[warp_row() + lane % 16][k + lane / 16 * 8]);
#pragma unroll
    for (int n = 0; n < kTileRows / 8; n += 2) {
      load_matrices(right, &b.at[8 * n + lane / 16 * 8 + lane % 8][k + lane / 8 % 2 * 8]);
      multiply_add(s.at[n], left, right[0], right[1]);
      multiply_add(s.at[n + 1], left, right[2], right[3]);
    }
  }
  return s;
}

template <int W>
__device__ __forceinline__ Scores dots(const Tile<float, W>& a, const Tile<float, W>& b) {
  Scores s;
#pragma unroll 1
  for (int k = 0; k < W; k += 4) {
    const Run<4> left[2] = {load<4>(&a.at[s.row_of(0)][k]), load<4>(&a.at[s.row_of(1)][k])};
    s.each([&](float& sum, int half, int column) {
      const Run<4> right = load<4>(&b.at[column][k]);
#pragma unroll
      for (int e = 0; e < 4; e++) sum += left[half][e] * right[e];
    });
  }
  return s;
}

// sum += weights b, with the weights rounded to b's type.
template <int W>
__device__ __forceinline__ void add_product(Fragment<W>& sum, const Scores& weights, const Tile<bf16, W>& b) {
  const int lane = lane_index();
#pragma unroll
  for (int k = 0; k < kTileRows; k += 16) {
    const float *low = weights.at[k / 8], *high = weights.at[k / 8 + 1];
    const uint32_t left[4] = {round_pair(low[0], low[1]), round_pair(low[2], low[3]),
                              round_pair(high[0], high[1]), round_pair(high[2], high[3])};
#pragma unroll
    for (int n = 0; n < W / 8; n += 2) {
      uint32_t right[4];
      load_matrices_transposed(right, &b.at[k + lane % 16][8 * n + lane / 16 * 8]);
      multiply_add(sum.at[n], left, right[0], right[1]);
      multiply_add(sum.at[n + 1], left, right[2], right[3]);
    }
  }
}

template <int W>
__device__ __forceinline__ void add_product(Fragment<W>& sum, const Scores& weights,
                                            const Tile<float, W>& b) {
#pragma unroll
  for (int n = 0; n < kTileRows / 8; n++) {
#pragma unroll 1
    for (int k = 0; k < 8; k++) {
      const int owner = lane_index() / 4 * 4 + k / 2;
      const float* w = weights.at[n];
      const float weight[2] = {__shfl_sync(kAllLanes, k % 2 ? w[1] : w[0], owner),
                               __shfl_sync(kAllLanes, k % 2 ? w[3] : w[2], owner)};
      sum.each([&](float& x, int half, int column) { x += weight[half] * b.at[8 * n + k][column]; });
    }
  }
}

}  // namespace godali::cuda
#endif  // GODALI_CUDA_ATTENTION_TILES_CUH_
