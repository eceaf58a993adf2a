// Exact nearest-neighbour lists: the pairs that pass the screen are multiplied again in fp32.
#include "screen.h"

namespace godali::cpu {
namespace {

constexpr int64_t kMostTileRows = 32 * kScreenRows;
constexpr int64_t kTileElements = 120'000;  // of x, which stay in the L2 cache as floats and bytes
constexpr int64_t kPartElements = 1 << 20;  // of y, which stay in the L3 cache while the tiles pass
constexpr int kAhead = 3;                   // pairs whose vectors are on their way

template <class W>
float dot(const float* x, const float* y, int d) {
  using Vector = typename W::Vector;
  constexpr int kLanes = W::kLanes;
  const auto product = [&](int i) {
    return *reinterpret_cast<const Vector*>(x + i) * *reinterpret_cast<const Vector*>(y + i);
  };
  float sum = 0;
  if (d < kLanes) {
    for (int i = 0; i < d; i++) sum += x[i] * y[i];
    return sum;
  }
  // The first vector counts only the elements that the whole ones after it leave.
  static constexpr float kOnes[32] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1};
  int i = d % kLanes;
  Vector even = product(0) * *reinterpret_cast<const Vector*>(kOnes + 16 - i), odd = {};
  for (; i + kLanes < d; i += 2 * kLanes) odd += product(i), even += product(i + kLanes);
  if (i < d) odd += product(i);
  even += odd;
  Worker<4>::Vector four = {};
  for (int lane = 0; lane < kLanes; lane += 4) {
    four += Worker<4>::Vector{even[lane], even[lane + 1], even[lane + 2], even[lane + 3]};
  }
  return (four[0] + four[2]) + (four[1] + four[3]);
}

// A block, and the screen's view of it.
struct Party {
  const gd_neighbour_block& block;
  const Rounded& screen;

  int64_t rows() const { return block.vectors.rows; }
  float penalty(int64_t i) const { return block.penalty.data ? row(block.penalty, 0)[i] : 0.f; }

  void set_bar(int64_t i) const {
    screen.need[i] =
        block.scores.data ? row(block.scores, i)[block.scores.cols - 1] - screen.margin[i] : INFINITY;
  }

  // Puts vector j of the other party in its place, if it has one, in list i.
  void offer(int64_t i, const Party& other, int64_t j, float product) const {
    if (!block.scores.data) return;
    const float score = product - other.penalty(j);
    const int32_t id = other.block.first_id + j, k = block.scores.cols;
    float* scores = row(block.scores, i);
    int32_t* ids = row<int32_t>(block.ids, i);
    const auto beats = [&](int at) { return score > scores[at] || (score == scores[at] && id < ids[at]); };
    int at = k - 1;
    if (!beats(at)) return;
    for (; at > 0 && beats(at - 1); at--) {
      scores[at] = scores[at - 1];
      ids[at] = ids[at - 1];
    }
    scores[at] = score;
    ids[at] = id;
    set_bar(i);
  }

  void prefetch_vector(int64_t i) const {
    for (int64_t j = 0; j < block.vectors.cols; j += 16) __builtin_prefetch(row(block.vectors, i) + j);
  }
  void prefetch_list(int64_t i) const {
    __builtin_prefetch(row(block.scores, i));
    __builtin_prefetch(row(block.ids, i));
  }
};

// Lets up to kMostTileRows vectors of x, from i on, meet kScreenCols of y, from j on.
template <class W>
void meet(const Screen& screen, const Party& x, int64_t i, int64_t rows, const Party& y, int64_t j) {
  uint64_t passed[kMostTileRows];
  screen.run(i, round_up(rows, kScreenRows), j, passed);
  uint16_t busy[kMostTileRows], pairs[kMostTileRows * kScreenCols];
  int busy_rows = 0, count = 0;
  for (int r = 0; r < rows; r++) busy[busy_rows] = r, busy_rows += passed[r] != 0;
  const uint64_t real = ~uint64_t{0} >> (kScreenCols - std::min(kScreenCols, y.rows() - j));
  for (int b = 0; b < busy_rows; b++) {
    for (uint64_t bits = passed[busy[b]] & real; bits; bits &= bits - 1) {
      pairs[count++] = busy[b] * kScreenCols + __builtin_ctzll(bits);
    }
  }
  uint64_t fetched = 0;
  for (int p = -kAhead; p < count; p++) {
    if (p + kAhead < count) {
      const int column = pairs[p + kAhead] % kScreenCols;
      if (!(fetched >> column & 1)) y.prefetch_vector(j + column), y.prefetch_list(j + column);
      fetched |= uint64_t{1} << column;
      x.prefetch_list(i + pairs[p + kAhead] / kScreenCols);
    }
    if (p < 0) continue;
    const int64_t a = i + pairs[p] / kScreenCols, b = j + pairs[p] % kScreenCols;
    const float product = dot<W>(row(x.block.vectors, a), row(y.block.vectors, b), x.block.vectors.cols);
    x.offer(a, y, b, product);
    y.offer(b, x, a, product);
  }
}

}  // namespace

void neighbours(gd_device& device, const gd_neighbours_args& a) {
  const int64_t m = a.x.vectors.rows, n = a.y.vectors.rows, d = a.x.vectors.cols;
  if (m == 0 || n == 0) return;
  const Screen screen(device, a.x.vectors, a.y.vectors);
  const Party x{a.x, screen.x}, y{a.y, screen.y};
  for (const Party& party : {x, y}) {
    for (int64_t i = 0; i < party.rows(); i++) {
      party.set_bar(i);
      party.screen.give[i] = party.penalty(i) - party.screen.margin[i];
    }
  }
  // Both sides are cut into as many parts. In a round each part of x meets another of y, so that no two
  // threads touch one list. A list does not depend on the order in which it meets its candidates.
  const int64_t parts = round_up(ceil_div(n * d, kPartElements), device.threads);
  const int64_t height = round_up(ceil_div(m, parts), kScreenRows),
                width = round_up(ceil_div(n, parts), kScreenCols);
  const int64_t tile = std::min(kMostTileRows, round_up(ceil_div(kTileElements, d), kScreenRows));
  for (int64_t round = 0; round < parts; round++) {
    parallel_for(device, parts, [&](int64_t part, auto worker) {
      const int64_t bottom = std::min(m, (part + 1) * height), left = (part + round) % parts * width;
      for (int64_t i = part * height; i < bottom; i += tile) {
        for (int64_t j = left; j < std::min(n, left + width); j += kScreenCols) {
          meet<decltype(worker)>(screen, x, i, std::min(tile, bottom - i), y, j);
        }
      }
    });
  }
}

}  // namespace godali::cpu
