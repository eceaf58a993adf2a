// Operators on rows of logits, a block a row: the loss with its gradient, and the best next tokens.
#include "common/search.h"
#include "common/training.h"
#include "cuda/kernel.cuh"

namespace godali::cuda {
namespace {

constexpr int kMostThreads = 512;

// Enough threads for each to have a few runs of a row.
dim3 threads_for(int64_t runs) {
  return dim3(std::min<int64_t>(round_up(ceil_div(std::max<int64_t>(runs, 1), 4), kWarp), kMostThreads));
}

// Calls f(column) for the start of each of this thread's runs in a row of n.
template <int N, class F>
__device__ __forceinline__ void for_own_runs(int n, F f) {
#pragma unroll 2
  for (int j = threadIdx.x * N; j < n; j += blockDim.x * N) f(j);
}

// With `held`, the row waits in shared memory between the passes, so it is read once and written once.
template <class T>
__global__ void __launch_bounds__(kMostThreads)
    cross_entropy_kernel(gd_cross_entropy_args a, bool held, Fault bad_label) {
  constexpr int N = kWidest<T>;
  const int n = a.logits.cols, label = record<gd_token>(a.tokens, blockIdx.x).label;
  T* logits = row<T>(a.logits, blockIdx.x);
  float* losses = row(a.losses, blockIdx.x);
  if (!within(label, n)) {
    if (label >= n) bad_label.raise();
    if (threadIdx.x == 0) losses[0] = losses[1] = 0;
    if (a.weight.data) for_own_runs<N>(n, [&](int j) { store(logits + j, Run<N>{}, n - j); });
    return;
  }
  T* source = held ? static_cast<T*>(dynamic_shared()) : logits;
  if (held) for_own_runs<N>(n, [&](int j) { copy_async(source + j, logits + j, true); });
  const float label_logit = widen(logits[label]);
  wait_for_copies();  // a thread reads only what it copied

  float top = kLowest, total = 0, sum = 0;
  for_own_runs<N>(n, [&](int j) {
    const Run<N> x = load<N>(source + j);
#pragma unroll
    for (int e = 0; e < N; e++) {
      if (e < n - j) top = fmaxf(top, x[e]), total += x[e];
    }
  });
  top = across_block(top, Max{});
  for_own_runs<N>(n, [&](int j) {
    const Run<N> x = load<N>(source + j, n - j, -INFINITY);
#pragma unroll
    for (int e = 0; e < N; e++) sum += fast_exp(x[e] - top);
  });
  sum = across_block(sum, Sum{});
  total = across_block(total, Sum{});
  if (threadIdx.x == 0) {
    const float lse = top + logf(sum);
    losses[0] = smoothed_loss(lse, label_logit, total / n, a.smoothing);
    losses[1] = lse - label_logit;
  }
  if (!a.weight.data) return;

  const float weight = *row(a.weight, 0), inverse = 1 / sum, share = a.smoothing / n;
  for_own_runs<N>(n, [&](int j) {
    Run<N> x = load<N>(source + j);
#pragma unroll
    for (int e = 0; e < N; e++) {
      x[e] =
          weight * smoothed_loss_gradient(fast_exp(x[e] - top) * inverse, e == label - j, a.smoothing, share);
    }
    store(logits + j, x, n - j);
  });
}

// The log of the sum of e^x over a row of n, for the whole block. It calls visit(highest, column) on each
// run.
template <class F>
__device__ __forceinline__ float log_sum_exp(const float* logits, int n, F visit) {
  float top = kLowest, sum = 0;
  for_own_runs<4>(n, [&](int j) {
    const Run<4> x = load<4>(logits + j, n - j, -INFINITY);
    const float highest = fmaxf(fmaxf(x[0], x[1]), fmaxf(x[2], x[3])), new_top = fmaxf(top, highest);
    visit(highest, j);
    sum *= fast_exp(top - new_top);
    top = new_top;
#pragma unroll
    for (int e = 0; e < 4; e++) sum += fast_exp(x[e] - top);
  });
  const float row_top = across_block(top, Max{});
  return row_top + logf(across_block(sum * fast_exp(top - row_top), Sum{}));
}

__global__ void __launch_bounds__(kMostThreads) mix_softmax_kernel(gd_mix_softmax_args a) {
  const int n = a.logits.cols;
  float* mixed = row(a.mixed, blockIdx.x);
  const float* logits = row(a.logits, blockIdx.x);
  const auto ignore = [](float, int) {};
  const float own = log_sum_exp(mixed, n, ignore), other = log_sum_exp(logits, n, ignore);
  for_own_runs<4>(n, [&](int j) {
    Run<4> x = load<4>(mixed + j);
    const Run<4> y = load<4>(logits + j);
#pragma unroll
    for (int e = 0; e < 4; e++) x[e] = log_mixture(fast_exp(x[e] - own), fast_exp(y[e] - other), a.share);
    store(mixed + j, x, n - j);
  });
}

// The best rank, below `limit`, in the run at column j. A NaN ranks as -infinity.
__device__ __forceinline__ uint64_t best_in(const Run<4>& x, int j, int n, uint64_t limit) {
  uint64_t best = 0;
#pragma unroll
  for (int e = 0; e < 4; e++) {
    const uint64_t rank = rank_of(fmaxf(x[e], -INFINITY), j + e);
    if (e < n - j && rank < limit) best = greater(best, rank);
  }
  return best;
}

// Each thread keeps the best of its logits that has not been taken. After a round, only the winner needs a
// new one, which its warp finds.
__global__ void __launch_bounds__(kMostThreads) top_k_kernel(gd_top_k_args a) {
  const int n = a.logits.cols, threads = blockDim.x, thread = threadIdx.x;
  const float* logits = row(a.logits, blockIdx.x);
  float top = -INFINITY;
  int at = thread * 4;
  const float lse = log_sum_exp(logits, n, [&](float highest, int j) {
    if (highest > top) top = highest, at = j;
  });
  uint64_t best = at < n ? best_in(load<4>(logits + at), at, n, UINT64_MAX) : 0;
  for (int j = thread; j < a.asked.cols; j += threads) {
    row(a.answers, blockIdx.x)[j] = asked_score(logits, n, row<int32_t>(a.asked, blockIdx.x)[j], lse);
  }

  for (int place = 0; place < a.ids.cols; place++) {
    const uint64_t winner = across_block(best, Max{});
    const int owner = id_of(winner) / 4 % threads;
    if (thread / kWarp != owner / kWarp) continue;
    uint64_t next = 0;
    for (int j = (owner + lane_index() * threads) * 4; j < n; j += kWarp * threads * 4) {
      next = greater(next, best_in(load<4>(logits + j), j, n, winner));
    }
    next = across_lanes(next, Max{});
    if (thread != owner) continue;
    best = next;
    row<int32_t>(a.ids, blockIdx.x)[place] = id_of(winner);
    row(a.scores, blockIdx.x)[place] = score_of(winner) - lse;
  }
}

}  // namespace

void cross_entropy(gd_device& device, const gd_cross_entropy_args& a) {
  with_type(a.logits, [&](auto t) {
    using T = decltype(t);
    const int64_t runs = ceil_div(a.logits.cols, kWidest<T>);
    const bool held = runs * 16 <= kMostSharedBytes;
    launch(device, cross_entropy_kernel<T>,
           Grid(dim3(a.logits.rows), threads_for(runs), held ? runs * 16 : 0), a, held,
           fault(device, "a label is outside the vocabulary"));
  });
}

void mix_softmax(gd_device& device, const gd_mix_softmax_args& a) {
  launch(device, mix_softmax_kernel, {dim3(a.logits.rows), threads_for(ceil_div(a.logits.cols, 4))}, a);
}

void top_k(gd_device& device, const gd_top_k_args& a) {
  launch(device, top_k_kernel, {dim3(a.logits.rows), threads_for(ceil_div(a.logits.cols, 4))}, a);
}

}  // namespace godali::cuda
