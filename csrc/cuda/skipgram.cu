// A skip-gram step: a block for each centre takes its gradients, then a block for each row that they reach
// adds them up and moves it.
#include "common/skipgram.h"
#include "cuda/groups.cuh"

namespace godali::cuda {
namespace {

constexpr char kBadPiece[] = "a word's pieces are outside their matrices";

// The rows of a word.
class Pieces {
 public:
  // The whole block checks them. If any is bad, the word has none.
  __device__ __forceinline__ Pieces(const gd_subwords& words, int word, Fault bad_piece) : words_(words) {
    const int start = row<int32_t>(words.starts, 0)[word], end = row<int32_t>(words.starts, 0)[word + 1];
    int bad = start < 0 || end <= start || end > words.pieces.cols;
    rows = row<int32_t>(words.pieces, 0) + (bad ? 0 : start);
    shares_ = row(words.shares, 0) + (bad ? 0 : start);
    count = bad ? 0 : end - start;
    for (int k = threadIdx.x; k < count; k += blockDim.x) bad |= !within(rows[k], words.inputs.rows);
    if (across_block(bad, Sum{}) > 0) {
      bad_piece.raise();
      count = 0;
    }
  }

  // The whole block writes h.
  __device__ __forceinline__ void write_vector(float* h) const {
    for_row_runs(words_.inputs.cols, [&](int j) {
      store(h + j,
            sum_terms(count, [&](int k) { return scaled(shares_[k], row(words_.inputs, rows[k]) + j); }));
    });
  }

  const int32_t* rows;
  int count;

 private:
  const gd_subwords& words_;
  const float* shares_;
};

__global__ void __launch_bounds__(kThreads, 4) word_vectors_kernel(gd_word_vectors_args a, Fault bad_piece) {
  Pieces(a.words, blockIdx.x, bad_piece).write_vector(row(a.vectors, blockIdx.x));
}

// A step's working memory. A pair is a centre with one of its negatives or contexts, and pair p of centre i
// is number i * most_pairs + p.
struct Step {
  Step(Layout& layout, const gd_skipgram_args& a)
      : most_pairs(std::max<int>(a.negatives.cols + 2 * a.window, 1)),
        h(layout.matrix(GD_F32, a.centres.rows, a.outputs.cols)),
        d_h(layout.matrix(GD_F32, a.centres.rows, a.outputs.cols)),
        slopes(layout.array<float>(a.centres.rows * most_pairs)),
        pairs_by_output(layout, a.outputs.rows, a.centres.rows * most_pairs),
        centres_by_word(layout, a.outputs.rows, a.centres.rows),
        words_by_input(layout, a.words.inputs.rows, a.words.pieces.cols) {}

  int most_pairs;
  gd_matrix h, d_h;  // by centre
  float* slopes;     // by pair
  Groups pairs_by_output, centres_by_word;
  Groups words_by_input;  // a word goes by its first centre, whose row of d_h takes the word's sum
};

// The pairs of a centre: its negatives, then its contexts.
struct Pairs {
  __device__ int contexts() const { return centre.before + centre.after; }
  __device__ int count() const { return negatives + contexts(); }
  __device__ float weight(int p) const { return p < negatives ? contexts() * a.negative_weight : -1; }
  __device__ int word(int p) const {
    if (p < negatives) return row<int32_t>(a.negatives, i / GD_SKIPGRAM_GROUP)[p];
    const int offset = p - negatives - centre.before;
    return record<gd_centre>(a.centres, i + offset + (offset >= 0)).word;
  }

  // The whole block checks that the pairs lie within the matrices.
  __device__ __forceinline__ bool valid() const {
    if (!within(centre.word, a.outputs.rows) || !within(centre.before, lesser(a.window, i) + 1) ||
        !within(centre.after, lesser<int64_t>(a.window + 1, a.centres.rows - i))) {
      return false;
    }
    int bad = 0;
    for (int p = threadIdx.x; p < count(); p += blockDim.x) bad |= !within(word(p), a.outputs.rows);
    return across_block(bad, Sum{}) == 0;
  }

  const gd_skipgram_args& a;
  int i, negatives;
  gd_centre centre;
};

__global__ void __launch_bounds__(kThreads, 4)
    centres_kernel(gd_skipgram_args a, Step step, Fault bad_centre, Fault bad_piece) {
  const int i = blockIdx.x, d = a.outputs.cols;
  const Pairs pairs = {a, i, static_cast<int>(a.negatives.cols), record<gd_centre>(a.centres, i)};
  if (pairs.centre.before == 0 && pairs.centre.after == 0) return;
  if (!pairs.valid()) return bad_centre.raise();
  float *h = row(step.h, i), *slopes = step.slopes + i * step.most_pairs;
  Pieces(a.words, pairs.centre.word, bad_piece).write_vector(h);
  if (threadIdx.x == 0) step.centres_by_word.link(pairs.centre.word, i);
  for (int p = threadIdx.x; p < pairs.count(); p += blockDim.x) {
    step.pairs_by_output.link(pairs.word(p), i * step.most_pairs + p);
  }
  __syncthreads();
  for (int p = threadIdx.x / kWarp; p < pairs.count(); p += blockDim.x / kWarp) {
    const float score = warp_dot(h, row(a.outputs, pairs.word(p)), d);
    if (lane_index() == 0) slopes[p] = pair_slope(score, pairs.weight(p));
  }
  __syncthreads();
  for_row_runs(d, [&](int j) {
    store(row(step.d_h, i) + j, sum_terms(pairs.count(), [&](int p) {
            return scaled(slopes[p], row(a.outputs, pairs.word(p)) + j);
          }));
  });
}

__global__ void __launch_bounds__(kThreads, 4) words_kernel(gd_subwords words, Step step, Fault bad_piece) {
  step.centres_by_word.each([&](const Group& centres) {
    const int first = centres.sources[0];
    for_row_runs(step.d_h.cols, [&](int j) {
      store(row(step.d_h, first) + j,
            sum_terms(centres.size, [&](int k) { return load<4>(row(step.d_h, centres.sources[k]) + j); }));
    });
    const Pieces pieces(words, centres.target, bad_piece);
    for (int k = threadIdx.x; k < pieces.count; k += blockDim.x) {
      if (!step.words_by_input.link(pieces.rows[k], first)) bad_piece.raise();
    }
  });
}

// Moves each row of `weights` that has a group against the sum of term(source, column).
template <class F>
__device__ __forceinline__ void descend_rows(const gd_skipgram_args& a, const Groups& groups,
                                             const gd_matrix& weights, float* squares, F term) {
  float* gradient = static_cast<float*>(dynamic_shared());  // a thread reads only what it wrote
  groups.each([&](const Group& group) {
    const float before = squares[group.target];
    float square = 0;
    for_row_runs(weights.cols, [&](int j) {
      const Run<4> g = sum_terms(group.size, [&](int k) { return term(group.sources[k], j); });
      square += (g[0] * g[0] + g[1] * g[1]) + (g[2] * g[2] + g[3] * g[3]);
      store(gradient + j, g);
    });
    square = before + across_block(square, Sum{});
    if (threadIdx.x == 0) squares[group.target] = square;
    const float rate = damped_rate(*row(a.rate, 0), a.damping, square);
    for_row_runs(weights.cols, [&](int j) {
      const Run<4> g = load<4>(gradient + j);
      Run<4> x = load<4>(row(weights, group.target) + j);
#pragma unroll
      for (int e = 0; e < 4; e++) x[e] -= rate * g[e];
      store(row(weights, group.target) + j, x);
    });
  });
}

__global__ void __launch_bounds__(kThreads, 4) outputs_kernel(gd_skipgram_args a, Step step) {
  descend_rows(
      a, step.pairs_by_output, a.outputs, row(a.squares, 0) + a.words.inputs.rows,
      [&](int pair, int j) { return scaled(step.slopes[pair], row(step.h, pair / step.most_pairs) + j); });
}

__global__ void __launch_bounds__(kThreads, 4) inputs_kernel(gd_skipgram_args a, Step step) {
  descend_rows(a, step.words_by_input, a.words.inputs, row(a.squares, 0),
               [&](int centre, int j) { return load<4>(row(step.d_h, centre) + j); });
}

}  // namespace

void word_vectors(gd_device& device, const gd_word_vectors_args& a) {
  launch(device, word_vectors_kernel, {dim3(a.vectors.rows), row_threads(a.vectors.cols)}, a,
         fault(device, kBadPiece));
}

void skipgram(gd_device& device, const gd_skipgram_args& a) {
  const int64_t d = a.outputs.cols, row_bytes = d * sizeof(float);
  require(row_bytes <= kMostSharedBytes, "the vectors are too long for a card");
  const Step step = in_scratch(device, [&](Layout& layout) { return Step(layout, a); });
  const Fault bad_piece = fault(device, kBadPiece);
  for (const Groups* groups : {&step.pairs_by_output, &step.centres_by_word, &step.words_by_input})
    groups->clear(device);
  launch(device, centres_kernel, {dim3(a.centres.rows), row_threads(d)}, a, step,
         fault(device, "a centre, context or negative is out of range"), bad_piece);
  step.pairs_by_output.sort(device);
  launch(device, outputs_kernel, step.pairs_by_output.grid(d, row_bytes), a, step);
  step.centres_by_word.sort(device);
  launch(device, words_kernel, step.centres_by_word.grid(d), a.words, step, bad_piece);
  step.words_by_input.sort(device);
  launch(device, inputs_kernel, step.words_by_input.grid(d, row_bytes), a, step);
}

}  // namespace godali::cuda
