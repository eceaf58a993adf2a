// Self-attention for one decoding step, over the slots of a cache.
#include "attend.h"

namespace godali::cpu {
namespace {

// `rows` has room for the longest history, rounded up to 16, and `p` for kFewQueries of those.
template <class T, class W>
void cached_row(const gd_cached_attention_args& a, int64_t i, int32_t* rows, float* p) {
  const int width = a.q.cols, d = width / a.heads, n = record<gd_token>(a.tokens, i).position + 1;
  const int32_t* slots = row<int32_t>(a.history, i);
  for (int t = 0; t < round_up(n, 16); t++) rows[t] = slots[std::min(t, n - 1)];
  std::copy_n(row<T>(a.k, i), width, row<T>(a.cache, slots[n - 1]));
  std::copy_n(row<T>(a.v, i), width, row<T>(a.cache, slots[n - 1]) + width);
  // The hardware cannot foresee the slots. Those shared with the row before are already here.
  const int32_t* before = i > 0 ? row<int32_t>(a.history, i - 1) : nullptr;
  const int known = i > 0 ? record<gd_token>(a.tokens, i - 1).position : 0;
  for (int t = 0; t < n - 1; t++) {
    if (t < known && before[t] == slots[t]) continue;
    for (int j = 0; j < 2 * width; j += 64 / sizeof(T))
      __builtin_prefetch(row<T>(a.cache, slots[t]) + j, 0, 2);
  }
  Softmax softmax[kFewQueries];
  for (int head = 0; head < a.heads; head += kFewQueries) {
    const T* keys = row<T>(a.cache, 0) + head * d;
    attend<W, T>({row<T>(a.q, i) + head * d, keys, keys + width, row<T>(a.out, i) + head * d,
                  std::min(kFewQueries, a.heads - head), d, d, d, d, a.cache.stride, a.cache.stride, rows, n},
                 p, softmax);
  }
}

}  // namespace

void cached_attention(gd_device& device, const gd_cached_attention_args& a) {
  const int64_t m = a.q.rows;
  int64_t keys = 0;
  for (int64_t i = 0; i < m; i++) {
    const int32_t position = record<gd_token>(a.tokens, i).position, *slots = row<int32_t>(a.history, i);
    require(position >= 0 && position < a.history.cols, "a position is outside the history");
    require(std::all_of(slots, slots + position + 1, [&](int32_t s) { return s >= 0 && s < a.cache.rows; }),
            "a slot is outside the cache");
    keys += position + 1;
  }
  const int64_t stride = round_up(a.history.cols, 16);
  float* memory = device.scratch.get<float>(device.threads * (kFewQueries + 1) * stride);
  // Neighbouring rows share most of their slots, so they share a task.
  const int64_t tasks = std::min({m, ceil_div(keys * a.q.cols, 2 * kGrain), int64_t{4} * device.threads});
  with_type(a.q, [&](auto t) {
    parallel_for(device, tasks, [&](int64_t task, auto worker) {
      float* p = memory + worker.thread * (kFewQueries + 1) * stride;
      for (int64_t i = m * task / tasks; i < m * (task + 1) / tasks; i++) {
        cached_row<decltype(t), decltype(worker)>(a, i, reinterpret_cast<int32_t*>(p), p + stride);
      }
    });
  });
}

}  // namespace godali::cpu
