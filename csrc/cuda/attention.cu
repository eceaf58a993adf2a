// Attention over packed sentences, as in FlashAttention: scores live in registers, a tile at a time.
// A block has one head of one sentence to itself, so no sum is shared between blocks.
#include "cuda/attention_tiles.cuh"
#include "cuda/spans.cuh"

namespace godali::cuda {
namespace {

// Blocks to fit on a multiprocessor. Left to itself, the compiler spills registers to fit more.
template <class T, int W>
constexpr int kLeastBlocks = sizeof(T) == 2 && W == 64 ? 6 : 4;

// The block's sentence and head. A bad span is reported and counts as empty.
template <class T>
class Head {
 public:
  __device__ __forceinline__ Head(const gd_attention_forward_args& a, SpanCheck checked)
      : span_(record<gd_span>(a.spans, blockIdx.x / a.heads)),
        head_(blockIdx.x % a.heads),
        width_(static_cast<int>(a.q.cols) / a.heads),
        causal_(a.causal) {
    span_ = checked(span_, a.q, a.k, greater(span_.queries, span_.keys) > a.longest);
  }

  __device__ int queries() const { return span_.queries; }
  __device__ int keys() const { return span_.keys; }
  __device__ float scale() const { return 1 / sqrtf(width_); }
  __device__ bool sees(int query, int key) const { return key < span_.keys && !(causal_ && key > query); }
  // Where the keys end that a tile of queries sees, and where the queries begin that see a tile of keys.
  __device__ int keys_seen(int query) const { return causal_ ? lesser(keys(), query + kTileRows) : keys(); }
  __device__ int first_to_see(int key) const { return causal_ ? key : 0; }

  __device__ HeadRows<T> from_query(const gd_matrix& m, int query) const {
    return {row<T>(m, span_.query_start + query) + head_ * width_, m.stride, queries() - query, width_};
  }
  __device__ HeadRows<T> from_key(const gd_matrix& m, int key) const {
    return {row<T>(m, span_.key_start + key) + head_ * width_, m.stride, keys() - key, width_};
  }
  __device__ float& lse(const gd_matrix& m, int query) const {
    return row(m, span_.query_start + query)[head_];
  }

 private:
  gd_span span_;
  int head_, width_;
  bool causal_;
};

template <class T, int W>
struct ForwardTiles {
  Tile<T, W> q, k, v;
};

// The softmax of a lane's two rows over the keys so far.
struct RunningSoftmax {
  // Turns scores into e^(score - top), and rescales `out` to the new top.
  template <int W>
  __device__ __forceinline__ void absorb(Scores& scores, Fragment<W>& out) {
    float shrink[2] = {top[0], top[1]};
    scores.each([&](float& x, int half, int) { top[half] = fmaxf(top[half], x); });
#pragma unroll
    for (int half = 0; half < 2; half++) {
      top[half] = across_lanes<4>(top[half], Max{});
      shrink[half] = fast_exp(shrink[half] - top[half]);
      sum[half] *= shrink[half];
    }
    scores.each([&](float& x, int half, int) { sum[half] += x = fast_exp(x - top[half]); });
    out.each([&](float& x, int half, int) { x *= shrink[half]; });
  }

  float top[2] = {kLowest, kLowest};
  float sum[2] = {};  // of this lane's columns only
};

template <class T, int W>
__global__ void __launch_bounds__(kTileThreads, (kLeastBlocks<T, W>))
    forward_kernel(gd_attention_forward_args a, SpanCheck checked) {
  auto& tiles = *static_cast<ForwardTiles<T, W>*>(dynamic_shared());
  const Head<T> head(a, checked);
  const float scale = head.scale();
  for (int query = 0; query < head.queries(); query += kTileRows) {
    const bool busy = query + warp_row() < head.queries();
    RunningSoftmax softmax;
    Fragment<W> out;
    for (int key = 0; key < head.keys_seen(query); key += kTileRows) {
      __syncthreads();
      if (key == 0) tiles.q.fetch(head.from_query(a.q, query));
      tiles.k.fetch(head.from_key(a.k, key));
      tiles.v.fetch(head.from_key(a.v, key));
      wait_for_copies();
      __syncthreads();
      if (!busy) continue;
      Scores scores = dots(tiles.q, tiles.k);
      scores.each([&](float& x, int half, int column) {
        x = head.sees(query + Scores::row_of(half), key + column) ? x * scale : -INFINITY;
      });
      softmax.absorb(scores, out);
      add_product(out, scores, tiles.v);
    }
    if (!busy) continue;
    float inverse[2];
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const float sum = across_lanes<4>(softmax.sum[half], Sum{});
      const int i = query + Scores::row_of(half);
      inverse[half] = head.keys() > 0 ? 1 / sum : 0.f;
      if (a.lse.data && i < head.queries() && lane_index() % 4 == 0) {
        head.lse(a.lse, i) = head.keys() > 0 ? softmax.top[half] + logf(sum) : 0.f;
      }
    }
    out.each([&](float& x, int half, int) { x *= inverse[half]; });
    tiles.q.pass(out, head.from_query(a.out, query));
  }
}

template <class T, int W>
struct BackwardTiles {
  Tile<T, W> q, d_out, k, v;
  Tile<T, W> out;  // once `mean` is known, results pass through it
  float lse[kTileRows];
  float mean[kTileRows];  // d_out . out: the mean gradient of a query's probabilities
};

// The backward pass sweeps the scores twice, by queries for dq and by keys for dk and dv, so that each sum
// stays in one warp's registers. A sentence that fits in a tile is still fetched only once.
template <class T, int W>
class Backward {
 public:
  __device__ __forceinline__ Backward(const gd_attention_backward_args& a, SpanCheck checked)
      : a_(a), head_(a.forward, checked), tiles_(*static_cast<BackwardTiles<T, W>*>(dynamic_shared())) {}

  __device__ __forceinline__ void sweep_queries() {
    for (int query = 0; query < head_.queries(); query += kTileRows) {
      const bool busy = query + warp_row() < head_.queries();
      Fragment<W> dq;
      for (int key = 0; key < head_.keys_seen(query); key += kTileRows) {
        hold(query, key);
        if (!busy) continue;
        Scores p = dots(tiles_.q, tiles_.k), ds = dots(tiles_.d_out, tiles_.v);
        differentiate<false>(p, ds);
        add_product(dq, ds, tiles_.k);
      }
      if (busy) tiles_.out.pass(dq, head_.from_query(a_.dq, query));
    }
  }

  __device__ __forceinline__ void sweep_keys() {
    for (int key = 0; key < head_.keys(); key += kTileRows) {
      const bool busy = key + warp_row() < head_.keys();
      Fragment<W> dk, dv;
      for (int query = head_.first_to_see(key); query < head_.queries(); query += kTileRows) {
        hold(query, key);
        if (!busy) continue;
        Scores p = dots(tiles_.k, tiles_.q), ds = dots(tiles_.v, tiles_.d_out);
        differentiate<true>(p, ds);
        add_product(dv, p, tiles_.d_out);
        add_product(dk, ds, tiles_.q);
      }
      if (!busy) continue;
      tiles_.out.pass(dk, head_.from_key(a_.dk, key));
      tiles_.out.pass(dv, head_.from_key(a_.dv, key));
    }
  }

 private:
  // The whole block brings in the tiles that start at that query and key, unless they are there.
  __device__ __forceinline__ void hold(int query, int key) {
    const bool new_queries = query != query_, new_keys = key != key_;
    if (!new_queries && !new_keys) return;
    query_ = query, key_ = key;
    __syncthreads();
    if (new_keys) {
      tiles_.k.fetch(head_.from_key(a_.forward.k, key));
      tiles_.v.fetch(head_.from_key(a_.forward.v, key));
    }
    if (new_queries) {
      tiles_.q.fetch(head_.from_query(a_.forward.q, query));
      tiles_.d_out.fetch(head_.from_query(a_.d_out, query));
      tiles_.out.fetch(head_.from_query(a_.forward.out, query));
      const int i = threadIdx.x;
      if (i < kTileRows)
        tiles_.lse[i] = query + i < head_.queries() ? head_.lse(a_.forward.lse, query + i) : 0.f;
    }
    wait_for_copies();
    __syncthreads();
    if (new_queries) find_means();
  }

  __device__ __forceinline__ void find_means() {
    constexpr int N = kWidest<T>, kShare = kTileThreads / kTileRows;
    const int i = threadIdx.x / kShare;
    float sum = 0;
#pragma unroll 4
    for (int j = threadIdx.x % kShare * N; j < W; j += kShare * N) {
      const Run<N> x = load<N>(&tiles_.d_out.at[i][j]), y = load<N>(&tiles_.out.at[i][j]);
#pragma unroll
      for (int e = 0; e < N; e++) sum += x[e] * y[e];
    }
    sum = across_lanes<kShare>(sum, Sum{});
    if (threadIdx.x % kShare == 0) tiles_.mean[i] = sum;
    __syncthreads();
  }

  // Turns q . k into probabilities, and d_out . v into the gradient by q . k.
  template <bool kRowsAreKeys>
  __device__ __forceinline__ void differentiate(Scores& p, Scores& ds) const {
    const float scale = head_.scale();
    p.each_with(ds, [&](float& x, float& dx, int half, int column) {
      const int i = kRowsAreKeys ? column : Scores::row_of(half),
                j = kRowsAreKeys ? Scores::row_of(half) : column;
      const bool seen = query_ + i < head_.queries() && head_.sees(query_ + i, key_ + j);
      x = fast_exp(seen ? x * scale - tiles_.lse[i] : -INFINITY);
      dx = scale * x * (dx - tiles_.mean[i]);
    });
  }

  const gd_attention_backward_args& a_;
  const Head<T> head_;
  BackwardTiles<T, W>& tiles_;
  int query_ = -1, key_ = -1;
};

template <class T, int W>
__global__ void __launch_bounds__(kTileThreads, (kLeastBlocks<T, W>))
    backward_kernel(gd_attention_backward_args a, SpanCheck checked) {
  Backward<T, W> backward(a, checked);
  backward.sweep_queries();
  backward.sweep_keys();
}

// Calls f with a value of the working type, and the width of a tile as a constant.
template <class F>
void with_tiles(const gd_attention_forward_args& a, F f) {
  with_type(a.q, [&](auto t) {
    if (a.q.cols / a.heads <= 64) {
      f(t, std::integral_constant<int, 64>{});
    } else {
      f(t, std::integral_constant<int, 128>{});
    }
  });
}

Grid heads_grid(const gd_attention_forward_args& a, size_t shared_bytes) {
  return {dim3(a.spans.rows * a.heads), dim3(kTileThreads), shared_bytes};
}

}  // namespace

void attention_forward(gd_device& device, const gd_attention_forward_args& a) {
  with_tiles(a, [&](auto t, auto width) {
    using T = decltype(t);
    constexpr int W = decltype(width)::value;
    launch(device, forward_kernel<T, W>, heads_grid(a, sizeof(ForwardTiles<T, W>)), a, SpanCheck(device));
  });
}

void attention_backward(gd_device& device, const gd_attention_backward_args& a) {
  with_tiles(a.forward, [&](auto t, auto width) {
    using T = decltype(t);
    constexpr int W = decltype(width)::value;
    launch(device, backward_kernel<T, W>, heads_grid(a.forward, sizeof(BackwardTiles<T, W>)), a,
           SpanCheck(device));
  });
}

}  // namespace godali::cuda
