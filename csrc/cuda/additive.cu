// Additive attention. A step of an LSTM has few queries, so several blocks share each. Every one of them
// scores all the keys, and then takes its own stripes of the columns. Its warps share the keys.
#include "common/activation.h"
#include "cuda/kernel.cuh"
#include "cuda/spans.cuh"

namespace godali::cuda {
namespace {

constexpr int kStripe = kWarp * 4;
constexpr int kEnoughBlocks = 256;
constexpr int kMostParts = 64;  // blocks that share a span's queries

__device__ __forceinline__ gd_span own_span(const gd_additive_forward_args& a, const SpanCheck& checked) {
  const gd_span span = record<gd_span>(a.spans, blockIdx.x);
  return checked(span, a.q, a.k, span.keys > a.weights.cols);
}

// Sets sums[j], for each key j, to the sum of term(j, x) over the runs x of a row that is `width` wide.
template <class F>
__device__ __forceinline__ void sum_by_key(float* sums, int keys, int width, F term) {
  __syncthreads();  // the query before has been read
  for (int j = threadIdx.x / kWarp; j < keys; j += kWarps) {
    float total = 0;
#pragma unroll 4
    for (int x = lane_index() * 4; x < width; x += kStripe) total += term(j, x);
    total = across_lanes(total, Sum{});
    if (lane_index() == 0) sums[j] = total;
  }
  __syncthreads();
}

// Calls f(x) for this lane's run in each of the block's stripes of a row. x may lie past the row's end.
template <class F>
__device__ __forceinline__ void for_stripes(int width, F f) {
  for (int first = blockIdx.y * kStripe; first < width; first += gridDim.y * kStripe)
    f(first + lane_index() * 4);
}

// Calls f(key) for this warp's keys.
template <class F>
__device__ __forceinline__ void for_keys(int keys, F f) {
#pragma unroll 2
  for (int j = threadIdx.x / kWarp; j < keys; j += kWarps) f(j);
}

// Adds up the warps' runs, lane by lane.
__device__ __forceinline__ Run<4> across_warps(const Run<4>& own) {
  __shared__ float4 parts[kWarps][kWarp];
  __syncthreads();  // the call before has been read
  store(&parts[threadIdx.x / kWarp][lane_index()].x, own);
  __syncthreads();
  Run<4> sum = {};
#pragma unroll
  for (int warp = 0; warp < kWarps; warp++) {
    const Run<4> part = load<4>(&parts[warp][lane_index()].x);
#pragma unroll
    for (int e = 0; e < 4; e++) sum[e] += part[e];
  }
  return sum;
}

template <class T>
__global__ void __launch_bounds__(kThreads) forward_kernel(gd_additive_forward_args a, SpanCheck checked) {
  __shared__ float scores[GD_MOST_ADDITIVE_KEYS];
  const gd_span span = own_span(a, checked);
  const int width = a.q.cols, d = a.v.cols;
  for (int query = blockIdx.z; query < span.queries; query += gridDim.z) {
    const int64_t i = span.query_start + query;
    sum_by_key(scores, span.keys, width, [&](int j, int x) {
      const Run<4> q = load<4>(row<T>(a.q, i) + x, width - x),
                   score = load<4>(row(a.score, 0) + x, width - x),
                   k = load<4>(row<T>(a.k, span.key_start + j) + x, width - x);
      float sum = 0;
#pragma unroll
      for (int e = 0; e < 4; e++) sum += score[e] * fast_tanh(q[e] + k[e]);
      return sum;
    });
    float top = kLowest, total = 0;  // each warp finds them for itself
    for (int j = lane_index(); j < span.keys; j += kWarp) top = fmaxf(top, scores[j]);
    top = across_lanes(top, Max{});
    for (int j = lane_index(); j < span.keys; j += kWarp) total += fast_exp(scores[j] - top);
    const float inverse = 1 / across_lanes(total, Sum{});
    const auto weight = [&](int j) { return fast_exp(scores[j] - top) * inverse; };
    for (int j = threadIdx.x; j < span.keys && blockIdx.y == 0; j += kThreads)
      row(a.weights, i)[j] = weight(j);
    for_stripes(d, [&](int x) {
      Run<4> sum = {};
      for_keys(x < d ? span.keys : 0, [&](int j) {
        const Run<4> v = load<4>(row<T>(a.v, span.key_start + j) + x);
#pragma unroll
        for (int e = 0; e < 4; e++) sum[e] += weight(j) * v[e];
      });
      sum = across_warps(sum);
      if (threadIdx.x < kWarp && x < d) store(row<T>(a.out, i) + x, sum, d - x);
    });
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads, 2)
    backward_kernel(gd_additive_backward_args a, SpanCheck checked) {
  __shared__ float d_weights[GD_MOST_ADDITIVE_KEYS];
  const gd_additive_forward_args& f = a.forward;
  const gd_span span = own_span(f, checked);
  const int width = f.q.cols, d = f.v.cols;
  for (int query = 0; query < span.queries; query++) {
    const int64_t i = span.query_start + query;
    const float* weights = row(f.weights, i);
    sum_by_key(d_weights, span.keys, d, [&](int j, int x) {
      const Run<4> d_out = load<4>(row<T>(a.d_out, i) + x, d - x),
                   v = load<4>(row<T>(f.v, span.key_start + j) + x, d - x);
      return (d_out[0] * v[0] + d_out[1] * v[1]) + (d_out[2] * v[2] + d_out[3] * v[3]);
    });
    float mean = 0;
    for (int j = lane_index(); j < span.keys; j += kWarp) mean += weights[j] * d_weights[j];
    mean = across_lanes(mean, Sum{});
    for_stripes(d, [&](int x) {
      for_keys(x < d ? span.keys : 0, [&](int j) {
        const Run<4> d_out = load<4>(row<T>(a.d_out, i) + x);
        float* to = row(a.dv, span.key_start + j) + x;
        Run<4> dv = load<4>(to);
#pragma unroll
        for (int e = 0; e < 4; e++) dv[e] += weights[j] * d_out[e];
        store(to, dv, d - x);
      });
    });
    for_stripes(width, [&](int x) {
      Run<4> d_score = {}, dq = {};
      if (threadIdx.x < kWarp && x < width) d_score = load<4>(row(a.d_score, blockIdx.x) + x);
      for_keys(x < width ? span.keys : 0, [&](int j) {
        const float by_score = weights[j] * (d_weights[j] - mean);
        const Run<4> q = load<4>(row<T>(f.q, i) + x), score = load<4>(row(f.score, 0) + x),
                     k = load<4>(row<T>(f.k, span.key_start + j) + x);
        float* to = row(a.dk, span.key_start + j) + x;
        Run<4> dk = load<4>(to);
#pragma unroll
        for (int e = 0; e < 4; e++) {
          const float y = fast_tanh(q[e] + k[e]), by_sum = by_score * score[e] * (1 - y * y);
          d_score[e] += by_score * y, dk[e] += by_sum, dq[e] += by_sum;
        }
        store(to, dk, width - x);
      });
      d_score = across_warps(d_score), dq = across_warps(dq);
      if (threadIdx.x >= kWarp || x >= width) return;
      store(row(a.d_score, blockIdx.x) + x, d_score, width - x);
      store(row<T>(a.dq, i) + x, dq, width - x);
    });
  }
}

// How many blocks share the columns of each of so many jobs.
int64_t sharers(const gd_additive_forward_args& a, int64_t jobs) {
  return std::clamp<int64_t>(ceil_div(std::max(a.q.cols, a.v.cols), kStripe), 1,
                             ceil_div(kEnoughBlocks, jobs));
}

}  // namespace

void additive_forward(gd_device& device, const gd_additive_forward_args& a) {
  if (a.spans.rows == 0) return;
  const int64_t parts = std::clamp<int64_t>(ceil_div(a.q.rows, a.spans.rows), 1, kMostParts);
  with_type(a.q, [&](auto t) {
    launch(device, forward_kernel<decltype(t)>,
           {dim3(a.spans.rows, sharers(a, a.spans.rows * parts), parts), dim3(kThreads)}, a,
           SpanCheck(device));
  });
}

void additive_backward(gd_device& device, const gd_additive_backward_args& a) {
  const int64_t spans = a.forward.spans.rows;
  if (spans == 0) return;
  with_type(a.dq, [&](auto t) {
    launch(device, backward_kernel<decltype(t)>, {dim3(spans, sharers(a.forward, spans)), dim3(kThreads)}, a,
           SpanCheck(device));
  });
}

}  // namespace godali::cuda
