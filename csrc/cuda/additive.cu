// Additive attention. A block takes one query at a time: its warps share the keys for the sums along a
// row, and then its threads share the columns for the sums over keys.
#include "common/activation.h"
#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

constexpr int kMostParts = 64;  // blocks that share a span's queries

struct SpanFaults {
  Fault outside, too_long;
};

SpanFaults span_faults(gd_device& device) {
  return {fault(device, "a span is outside its matrices"), fault(device, "a span is longer than promised")};
}

// The block's span; one without queries if it is bad.
__device__ __forceinline__ gd_span own_span(const gd_additive_forward_args& a, const SpanFaults& faults) {
  gd_span span = record<gd_span>(a.spans, blockIdx.x);
  if ((span.query_start | span.queries | span.key_start | span.keys) < 0 ||
      span.queries > a.q.rows - span.query_start || span.keys > a.k.rows - span.key_start) {
    faults.outside.raise();
    span.queries = 0;
  } else if (span.keys > a.weights.cols) {
    faults.too_long.raise();
    span.queries = 0;
  }
  return span;
}

// Sets sums[j], for each key j, to the sum of term(j, x) over the runs x of a row that is `width` wide.
template <class F>
__device__ __forceinline__ void sum_by_key(float* sums, int keys, int width, F term) {
  __syncthreads();  // the query before has been read
  for (int j = threadIdx.x / kWarp; j < keys; j += kWarps) {
    float total = 0;
    for (int x = lane_index() * 4; x < width; x += kWarp * 4) total += term(j, x);
    total = across_lanes(total, Sum{});
    if (lane_index() == 0) sums[j] = total;
  }
  __syncthreads();
}

template <class T>
__global__ void __launch_bounds__(kThreads) forward_kernel(gd_additive_forward_args a, SpanFaults faults) {
  __shared__ float weights[GD_MOST_ADDITIVE_KEYS];
  const gd_span span = own_span(a, faults);
  const int width = a.q.cols, d = a.v.cols;
  for (int query = blockIdx.y; query < span.queries; query += gridDim.y) {
    const int64_t i = span.query_start + query;
    sum_by_key(weights, span.keys, width, [&](int j, int x) {
      const Run<4> q = load<4>(row<T>(a.q, i) + x, width - x),
                   score = load<4>(row(a.score, 0) + x, width - x),
                   k = load<4>(row<T>(a.k, span.key_start + j) + x, width - x);
      float sum = 0;
#pragma unroll
      for (int e = 0; e < 4; e++) sum += score[e] * fast_tanh(q[e] + k[e]);
      return sum;
    });
    float top = kLowest, total = 0;
    for (int j = threadIdx.x; j < span.keys; j += kThreads) top = fmaxf(top, weights[j]);
    top = across_block(top, Max{});
    for (int j = threadIdx.x; j < span.keys; j += kThreads) total += weights[j] = fast_exp(weights[j] - top);
    total = across_block(total, Sum{});
    for (int j = threadIdx.x; j < span.keys; j += kThreads) row(a.weights, i)[j] = weights[j] /= total;
    __syncthreads();
    for (int x = threadIdx.x * 4; x < d; x += kThreads * 4) {
      Run<4> sum = {};
#pragma unroll 4
      for (int j = 0; j < span.keys; j++) {
        const Run<4> v = load<4>(row<T>(a.v, span.key_start + j) + x);
#pragma unroll
        for (int e = 0; e < 4; e++) sum[e] += weights[j] * v[e];
      }
      store(row<T>(a.out, i) + x, sum, d - x);
    }
  }
}

template <class T>
__global__ void __launch_bounds__(kThreads) backward_kernel(gd_additive_backward_args a, SpanFaults faults) {
  __shared__ float d_weights[GD_MOST_ADDITIVE_KEYS];
  const gd_additive_forward_args& f = a.forward;
  const gd_span span = own_span(f, faults);
  const int width = f.q.cols, d = f.v.cols;
  for (int query = 0; query < span.queries; query++) {
    const int64_t i = span.query_start + query;
    const float* weights = row(f.weights, i);
    sum_by_key(d_weights, span.keys, d, [&](int j, int x) {
      const Run<4> d_out = load<4>(row<T>(a.d_out, i) + x, d - x),
                   v = load<4>(row<T>(f.v, span.key_start + j) + x, d - x);
      float *to = row(a.dv, span.key_start + j) + x, sum = 0;
      Run<4> dv = load<4>(to);
#pragma unroll
      for (int e = 0; e < 4; e++) sum += d_out[e] * v[e], dv[e] += weights[j] * d_out[e];
      store(to, dv, d - x);
      return sum;
    });
    float mean = 0;
    for (int j = threadIdx.x; j < span.keys; j += kThreads) mean += weights[j] * d_weights[j];
    mean = across_block(mean, Sum{});
    for (int x = threadIdx.x * 4; x < width; x += kThreads * 4) {
      const Run<4> q = load<4>(row<T>(f.q, i) + x), score = load<4>(row(f.score, 0) + x);
      Run<4> d_score = load<4>(row(a.d_score, blockIdx.x) + x), dq = {};
      for (int j = 0; j < span.keys; j++) {
        const float by_score = weights[j] * (d_weights[j] - mean);
        const Run<4> k = load<4>(row<T>(f.k, span.key_start + j) + x);
        float* to = row(a.dk, span.key_start + j) + x;
        Run<4> dk = load<4>(to);
#pragma unroll
        for (int e = 0; e < 4; e++) {
          const float y = fast_tanh(q[e] + k[e]), by_sum = by_score * score[e] * (1 - y * y);
          d_score[e] += by_score * y, dk[e] += by_sum, dq[e] += by_sum;
        }
        store(to, dk, width - x);
      }
      store(row(a.d_score, blockIdx.x) + x, d_score, width - x);
      store(row<T>(a.dq, i) + x, dq, width - x);
    }
  }
}

}  // namespace

void additive_forward(gd_device& device, const gd_additive_forward_args& a) {
  if (a.spans.rows == 0) return;
  const int64_t parts = std::clamp<int64_t>(ceil_div(a.q.rows, a.spans.rows), 1, kMostParts);
  with_type(a.q, [&](auto t) {
    launch(device, forward_kernel<decltype(t)>, {dim3(a.spans.rows, parts), dim3(kThreads)}, a,
           span_faults(device));
  });
}

void additive_backward(gd_device& device, const gd_additive_backward_args& a) {
  with_type(a.dq, [&](auto t) {
    launch(device, backward_kernel<decltype(t)>, {dim3(a.forward.spans.rows), dim3(kThreads)}, a,
           span_faults(device));
  });
}

}  // namespace godali::cuda
