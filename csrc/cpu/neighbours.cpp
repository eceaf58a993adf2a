// Exact nearest-neighbour lists: the pairs that pass the screen are multiplied again in fp32.
#include <bit>

#include "screen.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace godali::cpu {
namespace {

constexpr int64_t kMostTileRows = 32 * kScreenRows;
constexpr int64_t kTileElements = 120'000;  // of x, which stay in the L2 cache as floats and bytes
constexpr int64_t kPartElements = 1 << 20;  // of y, which stay in the L3 cache while the tiles pass
constexpr int kBatch = 512;                 // pairs that are multiplied before any is offered
static_assert(kBatch >= kMostTileRows);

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

// Puts a neighbour in its place, if it has one, in a list of k.
template <class W>
void insert(W, float* scores, int32_t* ids, int k, float score, int32_t id) {
  const auto beats = [&](int at) { return score > scores[at] || (score == scores[at] && id < ids[at]); };
  if (!beats(--k)) return;
  for (; k > 0 && beats(k - 1); k--) scores[k] = scores[k - 1], ids[k] = ids[k - 1];
  scores[k] = score, ids[k] = id;
}

#ifdef __x86_64__
// The same without a branch, where the list fits in a register.
__attribute__((target("avx512f"))) inline void insert(Worker<16>, float* scores, int32_t* ids, int k,
                                                      float score, int32_t id) {
  if (k > 16) return insert(Worker<8>{}, scores, ids, k, score, id);
  const __mmask16 all = (1 << k) - 1;
  const __m512 old_scores = _mm512_maskz_loadu_ps(all, scores), new_score = _mm512_set1_ps(score);
  const __m512i old_ids = _mm512_maskz_loadu_epi32(all, ids), new_id = _mm512_set1_epi32(id);
  const __mmask16 tied = _mm512_cmp_ps_mask(new_score, old_scores, _CMP_EQ_OQ);
  const __mmask16 beaten = _mm512_cmp_ps_mask(new_score, old_scores, _CMP_GT_OQ) |
                           _mm512_mask_cmplt_epi32_mask(tied, new_id, old_ids);
  const __mmask16 moved = ~(beaten & ~(beaten << 1));  // all places but the first that is beaten
  _mm512_mask_storeu_ps(scores, beaten & all, _mm512_mask_expand_ps(new_score, moved, old_scores));
  _mm512_mask_storeu_epi32(ids, beaten & all, _mm512_mask_expand_epi32(new_id, moved, old_ids));
}
#endif

// A block, and the screen's view of it.
struct Party {
  const gd_neighbour_block& block;
  const Rounded& screen;

  int64_t rows() const { return block.vectors.rows; }
  float penalty(int64_t i) const { return block.penalty.data ? row(block.penalty, 0)[i] : 0.f; }

  // Whether a score may enter list i. The margin is put back in, with room for the rounding of that.
  bool may_enter(int64_t i, float score) const {
    return score + 0x1p-18f >= screen.need[i] + screen.margin[i];
  }

  float last(int64_t i) const { return row(block.scores, i)[block.scores.cols - 1]; }
  void raise_bar(int64_t i) const { screen.need[i] = std::max(screen.need[i], last(i) - screen.margin[i]); }

  // Asks for what a pair with vector i will need.
  void want(int64_t i, Lines& lines) const {
    lines.add(row(block.vectors, i), 4 * block.vectors.cols);
    if (!block.scores.data) return;
    lines.add(row(block.scores, i), 4 * block.scores.cols);
    lines.add(row(block.ids, i), 4 * block.ids.cols);
  }

  // Sets the screen's needs and gives. It returns the length of the lists if most are unfilled, or else 0.
  int begin() const {
    int64_t unfilled = 0;
    for (int64_t i = 0; i < rows(); i++) {
      screen.need[i] = block.scores.data ? last(i) - screen.margin[i] : INFINITY;
      screen.give[i] = penalty(i) - screen.margin[i];
      unfilled += screen.need[i] == -INFINITY;
    }
    return 2 * unfilled > rows() ? block.scores.cols : 0;
  }
};

// A pair that passed the screen.
struct Pair {
  int32_t rows[2];  // of x and of y
  float product;
};

// Offers each party the pairs that may enter its lists. Few do, and sorting them out first spares a branch
// each.
template <class W>
void offer_all(const Party* parties, const Pair* pairs, int count) {
  for (int side = 0; side < 2; side++) {
    const Party &own = parties[side], &other = parties[1 - side];
    const auto score = [&](const Pair& p) { return p.product - other.penalty(p.rows[1 - side]); };
    int chosen[kBatch], n = 0;
    for (int p = 0; own.block.scores.data && p < count; p++) {
      chosen[n] = p, n += own.may_enter(pairs[p].rows[side], score(pairs[p]));
    }
    for (int c = 0; c < n; c++) {
      const Pair& p = pairs[chosen[c]];
      const int64_t i = p.rows[side];
      insert(W{}, row(own.block.scores, i), row<int32_t>(own.block.ids, i), own.block.scores.cols, score(p),
             other.block.first_id + p.rows[1 - side]);
    }
    for (int c = 0; c < n; c++) own.raise_bar(pairs[chosen[c]].rows[side]);
  }
}

// What passed when some vectors of x met kScreenCols of y, from j on.
struct Strip {
  int64_t j = 0;
  uint64_t passed[kMostTileRows];
  int busy[kMostTileRows], busy_rows = 0;  // the rows with any
};

// Multiplies the pairs that passed, and offers them. The strip's rows start at i.
template <class W>
void rescore(const Party* parties, int64_t i, Strip& strip) {
  const gd_matrix &x = parties[0].block.vectors, &y = parties[1].block.vectors;
  auto& [j, passed, busy, busy_rows] = strip;
  // Each turn takes one pair from each row that has any left, so that no loop's length is a surprise.
  while (busy_rows > 0) {
    Pair pairs[kBatch];
    int count = 0;
    while (busy_rows > 0 && count + busy_rows <= kBatch) {
      int left = 0;
      for (int b = 0; b < busy_rows; b++) {
        const int r = busy[b];
        pairs[count].rows[0] = i + r, pairs[count++].rows[1] = j + std::countr_zero(passed[r]);
        busy[left] = r, left += (passed[r] &= passed[r] - 1) != 0;
      }
      busy_rows = left;
    }
    for (Pair* p = pairs; p < pairs + count; p++)
      p->product = dot<W>(row(x, p->rows[0]), row(y, p->rows[1]), x.cols);
    offer_all<W>(parties, pairs, count);
  }
}

// Lets up to kMostTileRows vectors of x, from i on, meet those of y from `left` to `right`. A strip is
// rescored only after the next is screened, which gives its vectors and lists time to arrive from memory.
template <class W>
void meet(const Screen& screen, const Party* parties, int64_t i, int64_t rows, int64_t left, int64_t right) {
  Strip strips[2], *now = strips, *before = strips + 1;
  Lines wanted;
  for (int64_t j = left; j < right; j += kScreenCols, std::swap(now, before)) {
    wanted.add(screen.y.bytes + (j + kScreenCols) * screen.depth, kScreenCols * screen.depth);
    screen.run(i, round_up(rows, kScreenRows), j, now->passed, wanted);
    rescore<W>(parties, i, *before);
    const uint64_t real = ~uint64_t{0} >> (kScreenCols - std::min(kScreenCols, right - j));
    uint64_t columns = 0;
    int busy_rows = 0;
    for (int r = 0; r < rows; r++) {
      columns |= now->passed[r] &= real;
      now->busy[busy_rows] = r, busy_rows += now->passed[r] != 0;
    }
    now->j = j, now->busy_rows = busy_rows, wanted.count = 0;
    for (; columns; columns &= columns - 1) parties[1].want(j + std::countr_zero(columns), wanted);
  }
  rescore<W>(parties, i, *before);
}

}  // namespace

void neighbours(gd_device& device, const gd_neighbours_args& a) {
  const int64_t m = a.x.vectors.rows, n = a.y.vectors.rows, d = a.x.vectors.cols;
  if (m == 0 || n == 0) return;
  const Screen screen(device, a.x.vectors, a.y.vectors);
  const Party parties[2] = {{a.x, screen.x}, {a.y, screen.y}};
  screen.raise_needs(device, parties[0].begin(), parties[1].begin());
  // Both sides are cut into as many parts. In a round each part of x meets another of y, so that no two
  // threads touch one list. A list does not depend on the order in which it meets its candidates.
  const int64_t parts = round_up(ceil_div(n * d, kPartElements), device.threads);
  const int64_t height = round_up(ceil_div(m, parts), kScreenRows),
                width = round_up(ceil_div(n, parts), kScreenCols);
  const int64_t tile = std::min(kMostTileRows, round_up(ceil_div(kTileElements, d), kScreenRows));
  for (int64_t round = 0; round < parts; round++) {
    parallel_for(device, parts, [&](int64_t part, auto worker) {
      const int64_t bottom = std::min(m, (part + 1) * height), left = (part + round) % parts * width;
      for (int64_t i = part * height, rows; i < bottom; i += rows) {
        // The lists of y may have no bar at first, and would let a whole tile pass.
        rows =
            round > 0 ? tile : std::clamp(round_up((i - part * height) / 2, kScreenRows), kScreenRows, tile);
        meet<decltype(worker)>(screen, parties, i, std::min(rows, bottom - i), left,
                               std::min(n, left + width));
      }
    });
  }
}

}  // namespace godali::cpu
