// Additive attention. The backward pass takes each tanh again, which is cheaper than keeping them all.
#include "common/activation.h"
#include "softmax.h"

namespace godali::cpu {
namespace {

// Checks the spans, and returns the most queries that one has.
int check_spans(const gd_additive_forward_args& a) {
  int most = 0;
  for (int64_t s = 0; s < a.spans.rows; s++) {
    const gd_span span = checked_span(a.spans, s, a.q, a.k);
    require(span.keys <= a.weights.cols, "a span is longer than promised");
    most = std::max(most, span.queries);
  }
  return most;
}

template <class T>
void attend(const gd_additive_forward_args& a, const gd_span& span, int64_t i, float* sum) {
  const int width = a.q.cols, d = a.v.cols;
  const T* q = row<T>(a.q, i);
  const float* score = row(a.score, 0);
  float* weights = row(a.weights, i);
  for (int j = 0; j < span.keys; j++) {
    const T* k = row<T>(a.k, span.key_start + j);
    float total = 0;
#pragma omp simd reduction(+ : total)
    for (int x = 0; x < width; x++) total += score[x] * fast_tanh(widen(q[x]) + widen(k[x]));
    weights[j] = total;
  }
  const float inverse = span.keys > 0 ? exponentiate(weights, span.keys, weights).inverse : 0;
  std::fill_n(sum, d, 0.f);
  for (int j = 0; j < span.keys; j++) {
    const float weight = weights[j] *= inverse;
    const T* v = row<T>(a.v, span.key_start + j);
#pragma omp simd
    for (int x = 0; x < d; x++) sum[x] += weight * widen(v[x]);
  }
  T* out = row<T>(a.out, i);
#pragma omp simd
  for (int x = 0; x < d; x++) out[x] = narrow<T>(sum[x]);
}

template <class T>
void attend_backward(const gd_additive_backward_args& a, const gd_span& span, int64_t i, float* d_score,
                     float* sum) {
  const gd_additive_forward_args& f = a.forward;
  const int width = f.q.cols, d = f.v.cols;
  const T *q = row<T>(f.q, i), *d_out = row<T>(a.d_out, i);
  const float *score = row(f.score, 0), *weights = row(f.weights, i);
  float d_weights[GD_MOST_ADDITIVE_KEYS], mean = 0;
  for (int j = 0; j < span.keys; j++) {
    const T* v = row<T>(f.v, span.key_start + j);
    const float weight = weights[j];
    float *dv = row(a.dv, span.key_start + j), total = 0;
#pragma omp simd reduction(+ : total)
    for (int x = 0; x < d; x++) {
      total += widen(d_out[x]) * widen(v[x]);
      dv[x] += weight * widen(d_out[x]);
    }
    d_weights[j] = total;
    mean += weight * total;
  }
  std::fill_n(sum, width, 0.f);
  for (int j = 0; j < span.keys; j++) {
    const T* k = row<T>(f.k, span.key_start + j);
    const float by_score = weights[j] * (d_weights[j] - mean);
    float* dk = row(a.dk, span.key_start + j);
#pragma omp simd
    for (int x = 0; x < width; x++) {
      const float y = fast_tanh(widen(q[x]) + widen(k[x])), by_sum = by_score * score[x] * (1 - y * y);
      d_score[x] += by_score * y;
      dk[x] += by_sum;
      sum[x] += by_sum;
    }
  }
  T* dq = row<T>(a.dq, i);
#pragma omp simd
  for (int x = 0; x < width; x++) dq[x] = narrow<T>(sum[x]);
}

}  // namespace

void additive_forward(gd_device& device, const gd_additive_forward_args& a) {
  constexpr int kQueries = 4;  // of a task
  const int64_t parts = ceil_div(check_spans(a), kQueries), stride = round_up(a.v.cols, 16);
  float* sums = device.scratch.get<float>(device.threads * stride);
  with_type(a.q, [&](auto t) {
    parallel_for(device, a.spans.rows * parts, [&](int64_t task, auto worker) {
      const gd_span span = record<gd_span>(a.spans, task / parts);
      for (int i = task % parts * kQueries, end = std::min(span.queries, i + kQueries); i < end; i++) {
        attend<decltype(t)>(a, span, span.query_start + i, sums + worker.thread * stride);
      }
    });
  });
}

void additive_backward(gd_device& device, const gd_additive_backward_args& a) {
  check_spans(a.forward);
  const int64_t stride = round_up(a.dq.cols, 16);
  float* sums = device.scratch.get<float>(device.threads * stride);
  with_type(a.dq, [&](auto t) {
    parallel_for(device, a.forward.spans.rows, [&](int64_t s, auto worker) {
      const gd_span span = record<gd_span>(a.forward.spans, s);
      for (int i = 0; i < span.queries; i++) {
        attend_backward<decltype(t)>(a, span, span.query_start + i, row(a.d_score, s),
                                     sums + worker.thread * stride);
      }
    });
  });
}

}  // namespace godali::cpu
