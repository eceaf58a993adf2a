// One decoding step of self-attention. It is bound by reading the cache, so it needs no tensor cores.
#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

constexpr int kPart = 8;  // of a head, for one lane

// A warp has one head of one hypothesis. Each team of kTeam lanes takes its share of the positions, with a
// running softmax of its own, and the teams are merged at the end.
template <class T, int kTeam>
__global__ void __launch_bounds__(kThreads)
    cached_attention_kernel(gd_cached_attention_args a, Fault bad_position, Fault bad_slot) {
  constexpr int kTeams = kWarp / kTeam;
  const int64_t i = warp_item() / a.heads;
  if (i >= a.q.rows) return;
  const int position = record<gd_token>(a.tokens, i).position;
  if (!within(position, a.history.cols)) return bad_position.raise();
  const int d = a.q.cols, width = d / a.heads, team = lane_index() / kTeam,
            part = lane_index() % kTeam * kPart;
  const bool real = part < width;  // the other lanes read the head's first part, to no effect
  const int j = warp_item() % a.heads * width + (real ? part : 0);
  const int32_t* slots = row<int32_t>(a.history, i);
  const T *own_key = row<T>(a.k, i) + j, *own_value = row<T>(a.v, i) + j;
  const Run<kPart> q = load<kPart>(row<T>(a.q, i) + j);
  const float scale = 1 / sqrtf(width);

  float top = kLowest, sum = 0;
  Run<kPart> out = {};
  bool bad = !within(slots[position], a.cache.rows);
#pragma unroll 2
  for (int first = 0; first <= position; first += kTeams) {
    const int t = first + team, slot = slots[lesser(t, position)];
    bad |= !within(slot, a.cache.rows);
    const bool past = t < position && !bad;
    const Run<kPart> key = load<kPart>(past ? row<T>(a.cache, slot) + j : own_key);
    const Run<kPart> value = load<kPart>(past ? row<T>(a.cache, slot) + d + j : own_value);
    float dot = 0;
#pragma unroll
    for (int e = 0; e < kPart; e++) dot += q[e] * key[e];
    dot = across_lanes<kTeam>(real ? dot : 0.f, Sum{});
    const float score = t <= position ? dot * scale : -INFINITY, new_top = fmaxf(top, score);
    const float shrink = fast_exp(top - new_top), weight = fast_exp(score - new_top);
    top = new_top;
    sum = sum * shrink + weight;
#pragma unroll
    for (int e = 0; e < kPart; e++) out[e] = out[e] * shrink + weight * value[e];
  }

  const float shrink = fast_exp(top - across_lanes(top, Max{}));
  const auto across_teams = [&](float x) {
    x *= shrink;
#pragma unroll
    for (int step = kTeam; step < kWarp; step *= 2) x += __shfl_xor_sync(kAllLanes, x, step);
    return x;
  };
  const float inverse = 1 / across_teams(sum);
#pragma unroll
  for (int e = 0; e < kPart; e++) out[e] = across_teams(out[e]) * inverse;
  if (bad) return bad_slot.raise();
  if (team != 0 || !real) return;
  T* entry = row<T>(a.cache, slots[position]) + j;
  store(entry, load<kPart>(own_key));
  store(entry + d, load<kPart>(own_value));
  store(row<T>(a.out, i) + j, out);
}

}  // namespace

void cached_attention(gd_device& device, const gd_cached_attention_args& a) {
  with_type(a.q, [&](auto t) {
    using T = decltype(t);
    const auto kernel =
        a.q.cols / a.heads <= 8 * kPart ? cached_attention_kernel<T, 8> : cached_attention_kernel<T, 16>;
    launch(device, kernel, warps_grid(a.q.rows * a.heads), a,
           fault(device, "a position is outside the history"), fault(device, "a slot is outside the cache"));
  });
}

}  // namespace godali::cuda
