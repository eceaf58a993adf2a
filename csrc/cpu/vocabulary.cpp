// Operators on rows of logits: the loss with its gradient, and the best next tokens.
#include "common/training.h"
#include "softmax.h"

namespace godali::cpu {
namespace {

template <class T>
void cross_entropy_row(const gd_cross_entropy_args& a, int64_t i, float* exponentials) {
  const int n = a.logits.cols, label = record<gd_token>(a.tokens, i).label;
  T* logits = row<T>(a.logits, i);
  float* losses = row(a.losses, i);
  if (label < 0) {
    losses[0] = losses[1] = 0;
    if (a.weight.data) std::fill_n(logits, n, T{});
    return;
  }
  const Softmax softmax = exponentiate(logits, n, exponentials);
  float total = 0;
#pragma omp simd reduction(+ : total)
  for (int j = 0; j < n; j++) total += widen(logits[j]);
  losses[0] = smoothed_loss(softmax.lse, widen(logits[label]), total / n, a.smoothing);
  losses[1] = softmax.lse - widen(logits[label]);
  if (!a.weight.data) return;
  const float weight = *row(a.weight, 0), smoothing = a.smoothing, share = smoothing / n;
  const auto gradient = [=](int j, bool is_label) {
    return narrow<T>(weight *
                     smoothed_loss_gradient(exponentials[j] * softmax.inverse, is_label, smoothing, share));
  };
#pragma omp simd
  for (int j = 0; j < n; j++) logits[j] = gradient(j, false);
  logits[label] = gradient(label, true);
}

void top_k_row(const gd_top_k_args& a, int64_t i, float* exponentials) {
  const int n = a.logits.cols, k = a.ids.cols;
  const float* logits = row(a.logits, i);
  int32_t* ids = row<int32_t>(a.ids, i);
  float* scores = row(a.scores, i);
  const auto insert = [&](int at, int j) {
    for (; at > 0 && logits[j] > scores[at - 1]; at--) {
      scores[at] = scores[at - 1];
      ids[at] = ids[at - 1];
    }
    scores[at] = logits[j];
    ids[at] = j;
  };
  for (int j = 0; j < k; j++) insert(j, j);
  // Few blocks hold a logit that enters the list, and counting them vectorises.
  for (int begin = k; begin < n; begin += 64) {
    const int end = std::min(n, begin + 64);
    const float least = scores[k - 1];
    int above = 0;
    for (int j = begin; j < end; j++) above += logits[j] > least;
    for (int j = begin; above && j < end; j++) {
      if (logits[j] > scores[k - 1]) insert(k - 1, j);
    }
  }
  const float lse = exponentiate(logits, n, exponentials).lse;
  for (int j = 0; j < k; j++) scores[j] -= lse;
}

// Calls f(i, memory) for each row of logits, with room for a row of floats.
template <class F>
void for_logits(gd_device& device, const gd_matrix& logits, const F& f) {
  const int64_t stride = round_up(logits.cols, 16);
  float* memory = device.scratch.get<float>(device.threads * stride);
  parallel_rows(device, logits, [&](int64_t i, auto worker) { f(i, memory + worker.thread * stride); });
}

}  // namespace

void cross_entropy(gd_device& device, const gd_cross_entropy_args& a) {
  for (int64_t i = 0; i < a.tokens.rows; i++) {
    require(record<gd_token>(a.tokens, i).label < a.logits.cols, "a label is outside the vocabulary");
  }
  with_type(a.logits, [&](auto t) {
    for_logits(device, a.logits,
               [&](int64_t i, float* memory) { cross_entropy_row<decltype(t)>(a, i, memory); });
  });
}

void top_k(gd_device& device, const gd_top_k_args& a) {
  for_logits(device, a.logits, [&](int64_t i, float* memory) { top_k_row(a, i, memory); });
}

}  // namespace godali::cpu
