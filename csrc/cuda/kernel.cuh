// What kernels are made of: rows, wide loads and stores, loops over a matrix, and sums in a fixed order.
#ifndef GODALI_CUDA_KERNEL_CUH_
#define GODALI_CUDA_KERNEL_CUH_

#include "cuda/device.cuh"
#include "cuda/intrinsics.cuh"

namespace godali::cuda {

constexpr int kWarp = 32;
constexpr unsigned kAllLanes = 0xffffffffu;
constexpr int kThreads = 256;  // of most blocks
constexpr int kWarps = kThreads / kWarp;
constexpr float kLowest = -3.4028234e38f;  // starts a running maximum: -infinity minus it is not NaN

template <class T>
GD_INLINE T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
GD_INLINE T greater(T a, T b) {
  return a < b ? b : a;
}

GD_INLINE bool within(int64_t index, int64_t count) { return index >= 0 && index < count; }

// N neighbouring elements of a row, 4 or 8, that start at a multiple of N.
template <int N>
struct Run {
  __device__ float& operator[](int e) { return values[e]; }
  __device__ float operator[](int e) const { return values[e]; }
  float values[N];
};

// The elements in 16 bytes, the widest load.
template <class T>
constexpr int kWidest = 16 / sizeof(T);

template <int N>
__device__ __forceinline__ Run<N> load(const float* from) {
  Run<N> run;
#pragma unroll
  for (int e = 0; e < N; e += 4) {
    const float4 x = *reinterpret_cast<const float4*>(from + e);
    run[e] = x.x, run[e + 1] = x.y, run[e + 2] = x.z, run[e + 3] = x.w;
  }
  return run;
}

__device__ __forceinline__ float first_of(uint32_t pair) { return bit_cast<float>(pair << 16); }
__device__ __forceinline__ float second_of(uint32_t pair) { return bit_cast<float>(pair & 0xffff0000u); }

template <int N>
__device__ __forceinline__ Run<N> load(const bf16* from) {
  if constexpr (N == 4) {
    const uint2 x = *reinterpret_cast<const uint2*>(from);
    return {{first_of(x.x), second_of(x.x), first_of(x.y), second_of(x.y)}};
  } else {
    const uint4 x = *reinterpret_cast<const uint4*>(from);
    return {{first_of(x.x), second_of(x.x), first_of(x.y), second_of(x.y), first_of(x.z), second_of(x.z),
             first_of(x.w), second_of(x.w)}};
  }
}

// Loads a run with `left` elements, at least 1, before the end of its row; the rest become `fill`.
// A row's last 16 bytes can always be read whole.
template <int N, class T>
__device__ __forceinline__ Run<N> load(const T* from, int left, float fill = 0) {
  static_assert(N <= kWidest<T>);
  Run<N> run = load<N>(from);
#pragma unroll
  for (int e = 1; e < N; e++) run[e] = e < left ? run[e] : fill;
  return run;
}

template <int N>
__device__ __forceinline__ void store(float* to, const Run<N>& run) {
#pragma unroll
  for (int e = 0; e < N; e += 4) {
    *reinterpret_cast<float4*>(to + e) = float4{run[e], run[e + 1], run[e + 2], run[e + 3]};
  }
}

template <int N>
__device__ __forceinline__ void store(bf16* to, const Run<N>& run) {
  if constexpr (N == 4) {
    *reinterpret_cast<uint2*>(to) = uint2{round_pair(run[0], run[1]), round_pair(run[2], run[3])};
  } else {
    *reinterpret_cast<uint4*>(to) = uint4{round_pair(run[0], run[1]), round_pair(run[2], run[3]),
                                          round_pair(run[4], run[5]), round_pair(run[6], run[7])};
  }
}

// Stores no more than `left` elements.
template <int N, class T>
__device__ __forceinline__ void store(T* to, const Run<N>& run, int left) {
  if (left >= N) return store(to, run);
#pragma unroll
  for (int e = 0; e < N - 1; e++) {
    if (e < left) to[e] = narrow<T>(run[e]);
  }
}

// A grid for for_runs has at most this many blocks, whatever the card, so sums over it are the same on all.
constexpr int kMostBlocks = 2048;

template <int N>
Grid runs_grid(const gd_matrix& m) {
  const int64_t runs = ceil_div(m.cols, N);
  int across = 1;
  while (across < kThreads && across < runs) across *= 2;
  const int down = kThreads / across;
  const int64_t x = std::min<int64_t>(ceil_div(runs, across), kMostBlocks);
  const int64_t y = std::min(ceil_div(m.rows, down), kMostBlocks / std::max<int64_t>(x, 1));
  return {dim3(x, y), dim3(across, down)};
}

// Shares the runs of m among a runs_grid, and calls f(row, column, left) for each of this thread's.
template <int N, class F>
__device__ __forceinline__ void for_runs(const gd_matrix& m, F f) {
  for (int64_t i = blockIdx.y * blockDim.y + threadIdx.y; i < m.rows; i += gridDim.y * blockDim.y) {
    for (int64_t j = (blockIdx.x * blockDim.x + threadIdx.x) * N; j < m.cols;
         j += gridDim.x * blockDim.x * N) {
      f(i, j, static_cast<int>(lesser<int64_t>(m.cols - j, N)));
    }
  }
}

// A grid with a warp for each item, which warp_item names.
inline Grid warps_grid(int64_t items) { return {dim3(ceil_div(items, kWarps)), dim3(kThreads)}; }
__device__ __forceinline__ int64_t warp_item() { return int64_t{blockIdx.x} * kWarps + threadIdx.x / kWarp; }
__device__ __forceinline__ int lane_index() { return threadIdx.x % kWarp; }

// A score and an id, not negative, as one number above 0 that is larger for the higher score, then for the
// lower id.
__device__ __forceinline__ uint64_t rank_of(float score, int32_t id) {
  const uint32_t bits = score == 0 ? 0 : bit_cast<uint32_t>(score);
  return uint64_t{bits >> 31 ? ~bits : bits | 0x80000000u} << 32 | ~static_cast<uint32_t>(id);
}
__device__ __forceinline__ int32_t id_of(uint64_t rank) { return ~static_cast<uint32_t>(rank); }
__device__ __forceinline__ float score_of(uint64_t rank) {
  const uint32_t bits = rank >> 32;
  return bit_cast<float>(bits >> 31 ? bits & 0x7fffffffu : ~bits);
}

struct Sum {
  template <class T>
  __device__ T operator()(T a, T b) const {
    return a + b;
  }
};
struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
  __device__ uint64_t operator()(uint64_t a, uint64_t b) const { return greater(a, b); }
};

// Combines x over each group of `Lanes` neighbouring lanes, and gives them all the result. The whole warp
// must call it.
template <int Lanes = kWarp, class T, class Op>
__device__ __forceinline__ T across_lanes(T x, Op op) {
#pragma unroll
  for (int step = Lanes / 2; step > 0; step /= 2) x = op(x, __shfl_xor_sync(kAllLanes, x, step));
  return x;
}

// The same over a block of whole warps.
template <class T, class Op>
__device__ __forceinline__ T across_block(T x, Op op) {
  __shared__ T of_warp[kWarp];
  const int thread = threadIdx.y * blockDim.x + threadIdx.x, warps = blockDim.x * blockDim.y / kWarp;
  x = across_lanes(x, op);
  __syncthreads();  // the call before has been read
  if (thread % kWarp == 0) of_warp[thread / kWarp] = x;
  __syncthreads();
  x = of_warp[0];
  for (int warp = 1; warp < warps; warp++) x = op(x, of_warp[warp]);
  return x;
}

// A warp's dot product of two rows of d floats, in an order that depends on d alone.
__device__ __forceinline__ float warp_dot(const float* x, const float* y, int d) {
  float sum = 0;
#pragma unroll 2
  for (int j = lane_index() * 4; j < d; j += kWarp * 4) {
    const Run<4> a = load<4>(x + j, d - j), b = load<4>(y + j, d - j);
#pragma unroll
    for (int e = 0; e < 4; e++) sum = fmaf(a[e], b[e], sum);
  }
  return across_lanes(sum, Sum{});
}

}  // namespace godali::cuda
#endif  // GODALI_CUDA_KERNEL_CUH_
