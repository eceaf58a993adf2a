// First bars for empty lists. A list of k that starts from nothing takes in about k ln(n / k) of n vectors,
// each at the cost of an exact product. The screen alone finds a score that k vectors of a sample reach.
#include <vector>

#include "kth.h"
#include "screen.h"

namespace godali::cpu {
namespace {

constexpr int64_t kSample = 1536;   // vectors; a larger one costs what it saves
constexpr int kGroups = 32;         // of the sample. The best of each is kept, which takes no branch
constexpr int64_t kBatchRows = 96;  // a multiple of kGroups and of kScreenRows

float larger(float a, float b) { return a > b ? a : b; }

// Some vectors of one side, and the length of their lists, or 0.
struct Span {
  const Rounded& side;
  int64_t from, to;
  int k;

  // What turns a scaled product with vector i into a need of the other vector, but for that one's slack.
  float cost(int64_t i) const { return i < to ? side.give[i] + side.slack[i] : INFINITY; }
  void raise(int64_t i, const float* best) const {
    side.need[i] = larger(side.need[i], kth_highest<kGroups>(best, k) - side.slack[i]);
  }
};

// Lets two spans meet, and raises the needs of those with lists. x_best has room for kGroups values a vector.
void sample(const Screen& screen, const Span x, const Span y, float* x_best) {
  std::fill_n(x_best, (x.to - x.from) * kGroups, -INFINITY);
  for (int64_t j = y.from; j < y.to; j += kScreenCols) {
    alignas(64) float products[kBatchRows][kScreenCols], y_best[kGroups][kScreenCols], y_cost[kScreenCols];
    std::fill_n(y_best[0], kGroups * kScreenCols, -INFINITY);
    for (int c = 0; c < kScreenCols; c++) y_cost[c] = y.cost(j + c);
    for (int64_t i = x.from; i < x.to; i += kBatchRows) {
      const int64_t rows = std::min(kBatchRows, x.to - i);
      screen.run(i, round_up(rows, kScreenRows), j, products[0]);
      for (int64_t r = 0; r < rows; r++) {
        const float *p = products[r], x_cost = x.cost(i + r);
        float *of_row = x_best + (i + r - x.from) * kGroups, *of_columns = y_best[r % kGroups];
#pragma omp simd
        for (int g = 0; g < kGroups; g++) {
          of_row[g] = larger(of_row[g], larger(p[g] - y_cost[g], p[g + kGroups] - y_cost[g + kGroups]));
        }
#pragma omp simd
        for (int c = 0; c < kScreenCols; c++) of_columns[c] = larger(of_columns[c], p[c] - x_cost);
      }
    }
    for (int64_t c = 0; y.k > 0 && c < std::min(kScreenCols, y.to - j); c++) {
      float best[kGroups];
      for (int g = 0; g < kGroups; g++) best[g] = y_best[g][c];
      y.raise(j + c, best);
    }
  }
  for (int64_t i = x.from; x.k > 0 && i < x.to; i++) x.raise(i, x_best + (i - x.from) * kGroups);
}

}  // namespace

void Screen::raise_needs(const gd_device& device, int x_k, int y_k) const {
  if (x_k > kGroups) x_k = 0;
  if (y_k > kGroups) y_k = 0;
  if (scheme == Scheme::kNone || x_k + y_k == 0) return;
  const auto part = [&](int64_t n, int64_t multiple) {
    return round_up(ceil_div(n, round_up(ceil_div(n, kSample), device.threads)), multiple);
  };
  const int64_t height = part(x.rows, kScreenRows), down = ceil_div(x.rows, height);
  const int64_t width = part(y.rows, kScreenCols), across = ceil_div(y.rows, width);
  std::vector<float> room(device.threads * height * kGroups);
  // The side with fewer parts lends them again, but has its needs set only once.
  parallel_for(device, std::max(x_k ? down : 0, y_k ? across : 0), [&](int64_t task, auto worker) {
    const int64_t i = task % down * height, j = task % across * width;
    sample(*this, {x, i, std::min(x.rows, i + height), task < down ? x_k : 0},
           {y, j, std::min(y.rows, j + width), task < across ? y_k : 0},
           &room[worker.thread * height * kGroups]);
  });
}

}  // namespace godali::cpu
