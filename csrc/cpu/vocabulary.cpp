// Operators on rows of logits: the loss with its gradient, and the best next tokens.
#include <cfloat>
#include <cmath>

#include "common/search.h"
#include "common/training.h"
#include "kth.h"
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
  losses[0] = smoothed_loss(softmax.lse(), widen(logits[label]), total / n, a.smoothing);
  losses[1] = softmax.lse() - widen(logits[label]);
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

void mix_row(const gd_mix_softmax_args& a, int64_t i, float* exponentials) {
  const int n = a.logits.cols;
  float* mixed = row(a.mixed, i);
  const float own = exponentiate(mixed, n, mixed).inverse, share = a.share;
  const float other = exponentiate(row(a.logits, i), n, exponentials).inverse;
#pragma omp simd
  for (int j = 0; j < n; j++) mixed[j] = log_mixture(mixed[j] * own, exponentials[j] * other, share);
}

// A number that k of the logits reach: the k-th highest of the peaks of some interleaved parts, or -infinity.
GD_INLINE float reached_by(int k, const float* logits, int n) {
  constexpr int kParts = 64;
  float peaks[kParts];
  std::fill_n(peaks, kParts, -INFINITY);
  for (int j = 0; j + kParts <= n; j += kParts) {
#pragma omp simd
    for (int x = 0; x < kParts; x++) peaks[x] = logits[j + x] > peaks[x] ? logits[j + x] : peaks[x];
  }
  return kth_highest<kParts>(peaks, k);
}

void top_k_row(const gd_top_k_args& a, int64_t i) {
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
  const float too_low =
      std::nextafter(reached_by(k, logits, n), -INFINITY) - FLT_MIN;  // a subnormal counts as 0
  const auto scan = [&](int begin, int count) {
    const float least = std::max(scores[k - 1], too_low);
    int above = 0;
    for (int j = 0; j < count; j++) above += logits[begin + j] > least;
    for (int j = begin; above && j < begin + count; j++) {
      if (logits[j] > least && (above--, logits[j] > scores[k - 1])) insert(k - 1, j);
    }
  };
  int begin = std::min<int>(n, round_up(k, 64));
  scan(k, begin - k);
  for (; begin + 64 <= n; begin += 64) scan(begin, 64);
  scan(begin, n - begin);

  const float largest = scores[0];
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int j = 0; j < n; j++) sum += fast_exp(logits[j] - largest);
  const float lse = largest + logf(sum);
  for (int j = 0; j < k; j++) scores[j] -= lse;
  for (int j = 0; j < a.asked.cols; j++) {
    row(a.answers, i)[j] = asked_score(logits, n, row<int32_t>(a.asked, i)[j], lse);
  }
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

void mix_softmax(gd_device& device, const gd_mix_softmax_args& a) {
  for_logits(device, a.logits, [&](int64_t i, float* memory) { mix_row(a, i, memory); });
}

void top_k(gd_device& device, const gd_top_k_args& a) {
  parallel_rows(device, a.logits, [&](int64_t i, auto) { top_k_row(a, i); });
}

}  // namespace godali::cpu
