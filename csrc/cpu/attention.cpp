// Attention over packed sentences. One head of one sentence fits in the cache, so it is widened to fp32
// there and multiplied by a small register kernel; a library call would cost more than the product.
#include "attend.h"

namespace godali::cpu {
namespace {

// A dense fp32 matrix in scratch memory, its width rounded up to 16 and its height to 4.
struct Tile {
  float* data;
  int width;
  float* operator[](int i) const { return data + int64_t{i} * width; }
};

// Deals out a thread's scratch memory.
class Tiles {
 public:
  explicit Tiles(float* memory) : next_(memory) {}
  Tile make(int rows, int cols) {
    const Tile tile{next_, static_cast<int>(round_up(cols, 16))};
    next_ += round_up(rows, 4) * tile.width;
    return tile;
  }

 private:
  float* next_;
};

// The rows of one sentence and the columns of one head.
struct Window {
  int first, rows, column, cols;
};

// A window's rows lie too far apart for the hardware to see a stream in them.
template <class T>
void prefetch(const gd_matrix& m, Window w) {
  for (int i = 0; i < w.rows; i++) {
    for (int j = 0; j < w.cols; j += 64 / sizeof(T))
      __builtin_prefetch(row<T>(m, w.first + i) + w.column + j, 0, 2);
  }
}

template <class T>
void prefetch_inputs(const gd_attention_forward_args& a, Window queries, Window keys) {
  prefetch<T>(a.q, queries);
  prefetch<T>(a.k, keys);
  prefetch<T>(a.v, keys);
}

template <class T>
Tile load(Tiles& tiles, const gd_matrix& m, Window w) {
  const Tile tile = tiles.make(w.rows, w.cols);
  for (int i = 0; i < w.rows; i++) {
    const T* from = row<T>(m, w.first + i) + w.column;
    float* to = tile[i];
#pragma omp simd
    for (int j = 0; j < w.cols; j++) to[j] = widen(from[j]);
    for (int j = w.cols; j < tile.width; j++) to[j] = 0;
  }
  return tile;
}

// The transpose of a tile's first rows and columns, padded with zeros. cols is a multiple of 8.
Tile transpose(Tiles& tiles, Tile from, int rows, int cols) {
  using Eight = Worker<8>::Vector;
  typedef int Picks __attribute__((vector_size(32)));
  const Tile to = tiles.make(cols, rows);
  for (int i = 0; i < to.width; i += 8) {
    for (int j = 0; j < cols; j += 8) {
      Eight a[8], b[8];
      for (int r = 0; r < 8; r++)
        a[r] = i + r < rows ? *reinterpret_cast<const Eight*>(from[i + r] + j) : Eight{};
      // Swap single elements, then pairs, then halves.
      for (int r = 0; r < 8; r += 2) {
        b[r] = __builtin_shuffle(a[r], a[r + 1], Picks{0, 8, 1, 9, 4, 12, 5, 13});
        b[r + 1] = __builtin_shuffle(a[r], a[r + 1], Picks{2, 10, 3, 11, 6, 14, 7, 15});
      }
      for (int r = 0; r < 8; r += 2) {
        const int first = r / 4 * 4 + r % 4 / 2;
        a[r] = __builtin_shuffle(b[first], b[first + 2], Picks{0, 1, 8, 9, 4, 5, 12, 13});
        a[r + 1] = __builtin_shuffle(b[first], b[first + 2], Picks{2, 3, 10, 11, 6, 7, 14, 15});
      }
      for (int r = 0; r < 4; r++) {
        *reinterpret_cast<Eight*>(to[j + r] + i) =
            __builtin_shuffle(a[r], a[r + 4], Picks{0, 1, 2, 3, 8, 9, 10, 11});
        *reinterpret_cast<Eight*>(to[j + r + 4] + i) =
            __builtin_shuffle(a[r], a[r + 4], Picks{4, 5, 6, 7, 12, 13, 14, 15});
      }
    }
  }
  return to;
}

template <class T>
void store(Tile tile, const gd_matrix& m, Window w) {
  for (int i = 0; i < w.rows; i++) {
    const float* from = tile[i];
    T* to = row<T>(m, w.first + i) + w.column;
#pragma omp simd
    for (int j = 0; j < w.cols; j++) to[j] = narrow<T>(from[j]);
  }
}

// Four rows and `Vectors` vectors of c = scale A b, from [i][j] on.
template <class W, bool Transposed, int Vectors>
void multiply_patch(Tile a, Tile b, Tile c, int i, int j, int depth, float scale) {
  using Vector = typename W::Vector;
  Vector sums[4][Vectors];
  for (int r = 0; r < 4; r++) {
    for (int v = 0; v < Vectors; v++) sums[r][v] = Vector{};
  }
  for (int k = 0; k < depth; k++) {
    for (int r = 0; r < 4; r++) {
      const float x = Transposed ? a[k][i + r] : a[i + r][k];
      for (int v = 0; v < Vectors; v++) sums[r][v] += x * reinterpret_cast<const Vector*>(b[k] + j)[v];
    }
  }
  for (int r = 0; r < 4; r++) {
    for (int v = 0; v < Vectors; v++) reinterpret_cast<Vector*>(c[i + r] + j)[v] = sums[r][v] * scale;
  }
}

// c = scale A b, where A, rows x depth, is a or its transpose. Rows of c past `rows` get junk.
template <class W, bool Transposed = false>
void multiply(Tile a, Tile b, Tile c, int rows, int depth, float scale) {
  for (int i = 0; i < rows; i += 4) {
    int j = 0;
    if constexpr (W::kLanes == 16) {  // with twice the registers
      for (; j + 64 <= b.width; j += 64) multiply_patch<W, Transposed, 4>(a, b, c, i, j, depth, scale);
      for (; j + 32 <= b.width; j += 32) multiply_patch<W, Transposed, 2>(a, b, c, i, j, depth, scale);
    }
    for (; j < b.width; j += 16) multiply_patch<W, Transposed, 16 / W::kLanes>(a, b, c, i, j, depth, scale);
  }
}

// One head of one span.
struct Head {
  int index;
  Window queries, keys;
  float scale;
};

// Scores and probabilities have a row for each key and a column for each query, so that a softmax runs down
// 16 columns at once and never has to sum across a vector.

// Turns scaled scores into probabilities, 0 for hidden keys, and records the lse if asked to.
void normalise(const gd_attention_forward_args& a, const Head& h, Tile p, bool record_lse) {
  const int n = h.keys.rows;
  for (int first = 0; first < p.width; first += 16) {
    const int lag = a.causal ? first : n;  // query x of these sees keys up to x + lag
    float top[16], sum[16] = {};
    std::fill_n(top, 16, -INFINITY);
    for (int j = 0; j < n; j++) {
      float* score = p[j] + first;
#pragma omp simd
      for (int x = 0; x < 16; x++) {
        score[x] = j > x + lag ? -INFINITY : score[x];
        top[x] = score[x] > top[x] ? score[x] : top[x];
      }
    }
    for (int j = 0; j < n; j++) {
      float* score = p[j] + first;
#pragma omp simd
      for (int x = 0; x < 16; x++) sum[x] += score[x] = fast_exp(score[x] - top[x]);
    }
    for (int x = 0; record_lse && x < std::min(16, h.queries.rows - first); x++) {
      row(a.lse, h.queries.first + first + x)[h.index] = n > 0 ? top[x] + logf(sum[x]) : 0;
    }
#pragma omp simd
    for (int x = 0; x < 16; x++) sum[x] = 1 / sum[x];
    for (int j = 0; j < n; j++) {
      float* score = p[j] + first;
#pragma omp simd
      for (int x = 0; x < 16; x++) score[x] *= sum[x];
    }
  }
}

// Turns the gradient of the probabilities into that of the scores.
void normalise_backward(Tile p, Tile gradient, int keys) {
  for (int first = 0; first < p.width; first += 16) {
    float mean[16] = {};
    for (int j = 0; j < keys; j++) {
      const float *g = gradient[j] + first, *probability = p[j] + first;
#pragma omp simd
      for (int x = 0; x < 16; x++) mean[x] += probability[x] * g[x];
    }
    for (int j = 0; j < keys; j++) {
      float *g = gradient[j] + first, *probability = p[j] + first;
#pragma omp simd
      for (int x = 0; x < 16; x++) g[x] = probability[x] * (g[x] - mean[x]);
    }
  }
}

// A beam's few queries would fill little of the tiles' 16 columns, so they go one at a time.
template <class T, class W>
void forward_few(const gd_attention_forward_args& a, const Head& h, Tiles tiles) {
  const int m = h.queries.rows, n = h.keys.rows, first = h.queries.first, column = h.keys.column;
  const Tile work = tiles.make(m + 1, n);
  int32_t* rows = reinterpret_cast<int32_t*>(work[m]);
  for (int t = 0; t < work.width; t++) rows[t] = h.keys.first + std::min(t, n - 1);
  Softmax softmax[kFewQueries];
  attend<W, T>({row<T>(a.q, first) + column, row<T>(a.k, 0) + column, row<T>(a.v, 0) + column,
                row<T>(a.out, first) + column, m, h.keys.cols, a.q.stride, a.out.stride, 0, a.k.stride,
                a.v.stride, rows, n},
               work.data, softmax);
  for (int i = 0; a.lse.data && i < m; i++) row(a.lse, first + i)[h.index] = softmax[i].lse();
}

template <class T, class W>
void forward_head(const gd_attention_forward_args& a, const Head& h, Tiles tiles) {
  const int m = h.queries.rows, n = h.keys.rows, d = h.keys.cols;
  if (m <= kFewQueries && n > 0 && !a.causal) {
    // While one head is at work, the next one's keys and values arrive.
    if (h.index == 0) prefetch_inputs<T>(a, h.queries, h.keys);
    if (h.index + 1 < a.heads) prefetch_inputs<T>(a, {}, {h.keys.first, n, h.keys.column + d, d});
    return forward_few<T, W>(a, h, tiles);
  }
  prefetch_inputs<T>(a, h.queries, h.keys);
  prefetch<T>(a.out, h.queries);
  const Tile q = load<T>(tiles, a.q, h.queries), p = tiles.make(n, m);
  const Tile q_across = transpose(tiles, q, m, d);
  multiply<W>(load<T>(tiles, a.k, h.keys), q_across, p, n, d, h.scale);
  normalise(a, h, p, a.lse.data != 0);
  multiply<W, true>(p, load<T>(tiles, a.v, h.keys), q, m, n, 1);
  store<T>(q, a.out, h.queries);
}

template <class T, class W>
void backward_head(const gd_attention_backward_args& a, const Head& h, Tiles tiles) {
  const gd_attention_forward_args& f = a.forward;
  const int m = h.queries.rows, n = h.keys.rows, d = h.keys.cols;
  prefetch_inputs<T>(f, h.queries, h.keys);
  prefetch<T>(a.d_out, h.queries);
  const Tile q = load<T>(tiles, f.q, h.queries), k = load<T>(tiles, f.k, h.keys);
  const Tile p = tiles.make(n, m), ds = tiles.make(n, m), result = tiles.make(std::max(m, n), d);
  multiply<W>(k, transpose(tiles, q, m, d), p, n, d, h.scale);
  prefetch<T>(a.dq, h.queries);
  normalise(f, h, p, false);
  prefetch<T>(a.dk, h.keys);
  const Tile d_out = load<T>(tiles, a.d_out, h.queries), v = load<T>(tiles, f.v, h.keys);
  multiply<W>(v, transpose(tiles, d_out, m, d), ds, n, d, 1);
  prefetch<T>(a.dv, h.keys);
  normalise_backward(p, ds, n);
  multiply<W, true>(ds, k, result, m, n, h.scale);
  store<T>(result, a.dq, h.queries);
  multiply<W>(ds, q, result, n, m, h.scale);
  store<T>(result, a.dk, h.keys);
  multiply<W>(p, d_out, result, n, m, 1);
  store<T>(result, a.dv, h.keys);
}

// Calls f(head, tiles, worker) for each head of each span.
template <class F>
void for_heads(gd_device& device, const gd_attention_forward_args& a, const F& f) {
  int longest = 0;
  for (int64_t s = 0; s < a.spans.rows; s++) {
    const gd_span span = checked_span(a.spans, s, a.q, a.k);
    longest = std::max({longest, span.queries, span.keys});
  }
  require(longest <= a.longest, "a span is longer than promised");
  const int d = a.q.cols / a.heads;
  const int64_t side = round_up(longest, 16), stride = side * (2 * side + 7 * round_up(d, 16));
  float* memory = device.scratch.get<float>(device.threads * stride);
  // A sentence's heads share cache lines and pages, so they stay together while there are enough sentences.
  int groups = a.spans.rows >= 8 * device.threads ? 1 : a.heads;
  // Two threads can halve a decoding step's sentence, but more tasks than that cost more than they save.
  if (groups > 2 && groups % 2 == 0 && a.q.rows <= kFewQueries) groups = 2;
  const int group = a.heads / groups;
  parallel_for(device, a.spans.rows * groups, [&](int64_t task, auto worker) {
    const gd_span s = record<gd_span>(a.spans, task / groups);
    for (int h = task % groups * group, end = h + group; h < end; h++) {
      f(Head{h, {s.query_start, s.queries, h * d, d}, {s.key_start, s.keys, h * d, d}, 1 / sqrtf(d)},
        Tiles(memory + worker.thread * stride), worker);
    }
  });
}

}  // namespace

void attention_forward(gd_device& device, const gd_attention_forward_args& a) {
  with_type(a.q, [&](auto t) {
    for_heads(device, a, [&](const Head& h, Tiles tiles, auto w) {
      forward_head<decltype(t), decltype(w)>(a, h, tiles);
    });
  });
}

void attention_backward(gd_device& device, const gd_attention_backward_args& a) {
  with_type(a.dq, [&](auto t) {
    for_heads(device, a.forward, [&](const Head& h, Tiles tiles, auto w) {
      backward_head<decltype(t), decltype(w)>(a, h, tiles);
    });
  });
}

}  // namespace godali::cpu
