// Exact nearest-neighbour lists from a tile of approximate products.
#include "backend.h"

namespace godali::cpu {
namespace {

constexpr int64_t kRun = 32;      // entries of the screen that are dismissed with one branch
constexpr int64_t kStripe = 256;  // columns of the screen that one task takes

template <class W>
float dot(const float* x, const float* y, int64_t d) {
  using Vector = typename W::Vector;
  const auto product = [&](int64_t i) {
    return *reinterpret_cast<const Vector*>(x + i) * *reinterpret_cast<const Vector*>(y + i);
  };
  Vector even = {}, odd = {};
  int64_t i = 0;
  for (; i + 2 * W::kLanes <= d; i += 2 * W::kLanes) {
    even += product(i);
    odd += product(i + W::kLanes);
  }
  even += odd;
  float sum = 0;
  for (; i < d; i++) sum += x[i] * y[i];
  for (int lane = 0; lane < W::kLanes; lane++) sum += even[lane];
  return sum;
}

float penalty(const gd_neighbour_block& b, int64_t i) { return b.penalty.data ? row(b.penalty, 0)[i] : 0.f; }

// The score that row i's list asks of a newcomer.
float worst(const gd_neighbour_block& b, int64_t i) { return row(b.scores, i)[b.scores.cols - 1]; }

// Puts row j of `other` in its place, if it has one, in the list of row i of `own`.
template <class W>
void offer(const gd_neighbour_block& own, int64_t i, const gd_neighbour_block& other, int64_t j) {
  const float score =
      dot<W>(row(own.vectors, i), row(other.vectors, j), own.vectors.cols) - penalty(other, j);
  const int32_t id = other.first_id + j;
  float* scores = row(own.scores, i);
  int32_t* ids = row<int32_t>(own.ids, i);
  const auto beats = [&](int64_t at) { return score > scores[at] || (score == scores[at] && id < ids[at]); };
  int64_t at = own.scores.cols - 1;
  if (!beats(at)) return;
  for (; at > 0 && beats(at - 1); at--) {
    scores[at] = scores[at - 1];
    ids[at] = ids[at - 1];
  }
  scores[at] = score;
  ids[at] = id;
}

// Calls f(j) for each j below n that passes, which few do.
template <class Passes, class F>
void for_passing(int64_t n, const Passes& passes, const F& f) {
  int64_t begin = 0;
  for (; begin + kRun <= n; begin += kRun) {
    uint32_t passed = 0;
#pragma omp simd reduction(| : passed)
    for (int32_t j = 0; j < kRun; j++) passed |= static_cast<uint32_t>(passes(begin + j)) << j;
    for (; passed; passed &= passed - 1) {
      const int64_t j = begin + __builtin_ctz(passed);
      if (passes(j)) f(j);  // f may have raised the bar
    }
  }
  for (int64_t j = begin; j < n; j++) {
    if (passes(j)) f(j);
  }
}

template <class W>
void merge_row(const gd_neighbours_args& a, int64_t i, const float* penalties) {
  const float *screen = row(a.screen, i), slack = a.slack;
  float bar = worst(a.x, i);
  for_passing(
      a.screen.cols, [&](int64_t j) { return screen[j] + slack - penalties[j] >= bar; },
      [&](int64_t j) {
        offer<W>(a.x, i, a.y, j);
        bar = worst(a.x, i);
      });
}

template <class W>
void merge_columns(const gd_neighbours_args& a, int64_t first, int64_t n) {
  float bars[kStripe];
  for (int64_t j = 0; j < n; j++) bars[j] = worst(a.y, first + j);
  for (int64_t i = 0; i < a.screen.rows; i++) {
    const float *screen = row(a.screen, i) + first, slack = a.slack, less = penalty(a.x, i);
    for_passing(
        n, [&](int64_t j) { return screen[j] + slack - less >= bars[j]; },
        [&](int64_t j) {
          offer<W>(a.y, first + j, a.x, i);
          bars[j] = worst(a.y, first + j);
        });
  }
}

}  // namespace

void neighbours(gd_device& device, const gd_neighbours_args& a) {
  const int64_t n = a.screen.cols;
  if (a.x.scores.data) {
    float* penalties = device.scratch.get<float>(n);
    for (int64_t j = 0; j < n; j++) penalties[j] = penalty(a.y, j);
    parallel_rows(device, a.screen, [&](int64_t i, auto w) { merge_row<decltype(w)>(a, i, penalties); });
  }
  if (a.y.scores.data) {
    parallel_for(device, ceil_div(n, kStripe), [&](int64_t task, auto w) {
      merge_columns<decltype(w)>(a, task * kStripe, std::min(kStripe, n - task * kStripe));
    });
  }
}

}  // namespace godali::cpu
