// A skip-gram step in phases, each of which writes every row from one task: h of the batch's distinct
// words, the gradients of each group of centres, and their sums by row. The thread count changes no bit.
#include "common/skipgram.h"

#include <vector>

#include "skipgram_rows.h"
#include "skipgram_sort.h"

namespace godali::cpu {
namespace {

using namespace rows;

constexpr int kGroup = GD_SKIPGRAM_GROUP;
constexpr int kTaskWords = 32, kTaskLinks = 512;
// Rows are scattered over far more memory than a cache holds, so they are asked for this many links early.
constexpr int kAhead = 6;

struct Pieces {
  const int32_t* rows;
  const float* shares;
  int count;
};

Pieces pieces_of(const gd_subwords& words, int word) {
  const int32_t* start = row<int32_t>(words.starts, 0) + word;
  return {row<int32_t>(words.pieces, 0) + start[0], row(words.shares, 0) + start[0], start[1] - start[0]};
}

template <class W>
void word_vector(const gd_subwords& words, const Pieces& pieces, float* h) {
  combine<W>(h, words.inputs.cols, pieces.count,
             [&](int k) { return Term{row(words.inputs, pieces.rows[k]), pieces.shares[k]}; });
}

class Step {
 public:
  Step(gd_device& device, const gd_skipgram_args& args)
      : device_(device),
        a_(args),
        d_(args.outputs.cols),
        n_(args.centres.rows),
        groups_(args.negatives.rows),
        negatives_(args.negatives.cols),
        slots_(kGroup + 2 * args.window + negatives_),
        locals_(device.threads) {
    for (int i = 0; i < n_; i++) {
      if (centre(i).word >= 0) max_pieces_ += pieces_of(a_.words, centre(i).word).count;
    }
    require(max_pieces_ + int64_t{groups_} * slots_ < INT32_MAX / 2, "the batch is too large");
    lay_out(reinterpret_cast<uintptr_t>(device.scratch.get<char>(lay_out(0))));
  }

  void run() {
    find_words();
    parallel_words([&](int u, auto worker) { begin_word<decltype(worker)>(u); });
    parallel_for(device_, groups_,
                 [&](int g, auto worker) { group_gradients<decltype(worker)>(g, locals_[worker.thread]); });
    float* squares = row(a_.squares, 0);
    descend(a_.outputs, squares + a_.words.inputs.rows, slot_links_, groups_ * slots_, d_slots_);
    parallel_words([&](int u, auto worker) { end_word<decltype(worker)>(u); });
    descend(a_.words.inputs, squares, piece_links_, words_[distinct_].first_piece, d_centres_);
  }

 private:
  // A distinct word of the batch: where its links start in by_word_ and in piece_links_.
  struct Word {
    int first_centre, first_piece;
    Pieces pieces;
  };

  // A thread's own memory. A pair is a centre with one of its contexts or negatives.
  struct Local {
    const float** others;     // for each pair of one centre, the output row
    int32_t* pair_slot;       // for each pair
    float *weights, *scores;  // for each pair, and rounded up to whole vectors
    Term* slot_terms;         // slots x kGroup: a group's pairs by slot: h and the slope of the loss
    int32_t* slot_size;       // for each slot
    float* sum;               // d
  };

  const gd_centre& centre(int i) const { return record<gd_centre>(a_.centres, i); }
  float* at(float* matrix, int64_t i) const { return matrix + i * d_; }

  // Places the working arrays from `address` on, and returns where they end.
  uintptr_t lay_out(uintptr_t address) {
    const auto place = [&](auto*& array, int64_t count) {
      array = reinterpret_cast<std::remove_reference_t<decltype(array)>>(address);
      address += round_up(count * sizeof *array, 64);
    };
    const int64_t slots = int64_t{groups_} * slots_, links = std::max(slots, max_pieces_);
    place(h_, int64_t{n_} * d_);
    place(d_centres_, int64_t{n_} * d_);
    place(d_slots_, slots * d_);
    place(words_, n_ + 2);
    place(word_of_, n_);
    place(by_word_, n_);
    place(slot_links_, slots);
    place(piece_links_, max_pieces_);
    place(sorted_, links);
    place(spare_, links);
    for (Local& local : locals_) {
      place(local.others, slots_);
      place(local.pair_slot, slots_);
      place(local.weights, slots_);
      place(local.scores, slots_);
      place(local.slot_terms, kGroup * slots_);
      place(local.slot_size, slots_);
      place(local.sum, d_);
    }
    return address;
  }

  // Lists the distinct words of the centres that have a context.
  void find_words() {
    for (int i = 0; i < n_; i++) sorted_[i] = {centre(i).before + centre(i).after ? centre(i).word : -1, i};
    const int count = sort_links(device_, sorted_, n_, a_.outputs.rows, by_word_, spare_);
    int pieces = 0;
    for (int i = 0; i < count; i++) {
      if (i == 0 || by_word_[i].target != by_word_[i - 1].target) {
        words_[distinct_] = {i, pieces, pieces_of(a_.words, by_word_[i].target)};
        pieces += words_[distinct_++].pieces.count;
      }
      word_of_[by_word_[i].source] = distinct_ - 1;
    }
    words_[distinct_] = words_[distinct_ + 1] = {count, pieces, {}};
  }

  template <class F>
  void parallel_words(const F& f) const {
    parallel_for(device_, ceil_div(distinct_, kTaskWords), [&](int task, auto worker) {
      for (int u = task * kTaskWords; u < std::min(distinct_, (task + 1) * kTaskWords); u++) f(u, worker);
    });
  }

  // Computes h, and links the word's rows to its first centre, where end_word leaves the word's gradient.
  template <class W>
  void begin_word(int u) const {
    const Link first = by_word_[words_[u].first_centre];
    const Pieces &pieces = words_[u].pieces, &next = words_[u + 1].pieces, &later = words_[u + 2].pieces;
    __builtin_prefetch(later.rows);
    __builtin_prefetch(later.shares);
    for (int k = 0; k < next.count; k++) prefetch(row(a_.words.inputs, next.rows[k]), d_);
    for (int k = 0; k < pieces.count; k++) {
      piece_links_[words_[u].first_piece + k] = {pieces.rows[k], first.source};
    }
    word_vector<W>(a_.words, pieces, at(h_, u));
  }

  template <class W>
  void end_word(int u) const {
    const int first = words_[u].first_centre, count = words_[u + 1].first_centre - first;
    if (count > 1) add<W>(at(d_centres_, by_word_[first].source), d_centres_, by_word_ + first, count);
  }

  template <class W>
  void add(float* sum, float* sources, const Link* links, int count) const {
    combine<W>(sum, d_, count, [&](int k) { return Term{at(sources, links[k].source), 1}; });
  }

  // The word in a slot of group g. The negatives come first, then the text from `window` rows before it.
  int slot_word(int g, int slot) const {
    return slot < negatives_ ? row<int32_t>(a_.negatives, g)[slot]
                             : centre(g * kGroup - a_.window + slot - negatives_).word;
  }

  // Lists the pairs of centre i in `local`, weighted for pair_slope, and returns their number.
  int list_pairs(int i, const Local& local) const {
    const gd_centre& c = centre(i);
    if (c.before + c.after == 0) return 0;
    int end = 0;
    const auto list = [&](int slot, float weight) {
      local.pair_slot[end] = slot;
      local.others[end] = row(a_.outputs, slot_word(i / kGroup, slot));
      local.weights[end++] = weight;
    };
    const int own = negatives_ + a_.window + i % kGroup;
    for (int slot = 0; slot < negatives_; slot++) list(slot, (c.before + c.after) * a_.negative_weight);
    for (int slot = own - c.before; slot < own; slot++) list(slot, -1);
    for (int slot = own + 1; slot <= own + c.after; slot++) list(slot, -1);
    return end;
  }

  // Fills the group's rows of d_centres_, d_slots_ and slot_links_.
  template <class W>
  void group_gradients(int g, const Local& local) const {
    const int end = std::min(n_, (g + 1) * kGroup);
    for (int slot = 0; slot < negatives_; slot++) prefetch(row(a_.outputs, slot_word(g, slot)), d_);
    for (int i = g * kGroup; i < end; i++) {
      if (centre(i).before + centre(i).after == 0) continue;
      prefetch(row(a_.outputs, centre(i).word), d_);
      prefetch(at(h_, word_of_[i]), d_);
    }
    std::fill_n(local.slot_size, slots_, 0);
    for (int i = g * kGroup; i < end; i++) {
      const int count = list_pairs(i, local);
      if (count == 0) continue;
      const float* h = at(h_, word_of_[i]);
      dots<W>(local.scores, h, d_, local.others, count);
      float *scores = local.scores, *weights = local.weights;
      for (int first = 0; first < count; first += W::kLanes) {
#pragma omp simd
        for (int p = first; p < first + W::kLanes; p++) scores[p] = pair_slope(scores[p], weights[p]);
      }
      combine<W>(at(d_centres_, i), d_, count, [&](int p) { return Term{local.others[p], local.scores[p]}; });
      for (int p = 0; p < count; p++) {
        const int slot = local.pair_slot[p];
        local.slot_terms[slot * kGroup + local.slot_size[slot]++] = {h, local.scores[p]};
      }
    }
    for (int slot = 0, source = g * slots_; slot < slots_; slot++) {
      const int size = local.slot_size[slot];
      slot_links_[g * slots_ + slot] = {size ? slot_word(g, slot) : -1, source};
      if (size == 0) continue;
      combine<W>(at(d_slots_, source++), d_, size,
                 [&](int k) { return local.slot_terms[slot * kGroup + k]; });
    }
  }

  // Moves each row of `weights` against the sum of the gradients that are linked to it.
  void descend(const gd_matrix& weights, float* squares, const Link* links, int count,
               float* gradients) const {
    const int used = sort_links(device_, links, count, weights.rows, sorted_, spare_);
    const float rate = row(a_.rate, 0)[0];
    parallel_targets(device_, sorted_, used, kTaskLinks, [&](int first, int size, auto worker) {
      using W = decltype(worker);
      const Link link = sorted_[first];
      for (int i = first + kAhead; i < std::min(first + size + kAhead, used); i++) {
        prefetch(at(gradients, sorted_[i].source), d_);
        if (sorted_[i].target == sorted_[i - 1].target) continue;
        prefetch(row(weights, sorted_[i].target), d_);
        __builtin_prefetch(squares + sorted_[i].target);
      }
      float* g = size == 1 ? at(gradients, link.source) : locals_[worker.thread].sum;
      if (size > 1) add<W>(g, gradients, sorted_ + first, size);
      float square;
      dots<W, 1>(&square, g, d_, &g, 1);
      const float step = damped_rate(rate, a_.damping, squares[link.target] += square);
      float* x = row(weights, link.target);
      combine<W>(x, d_, 2, [&](int k) { return k ? Term{g, -step} : Term{x, 1}; });
    });
  }

  const gd_device& device_;
  const gd_skipgram_args& a_;
  const int d_, n_, groups_, negatives_;
  const int slots_;  // the output rows that a group can reach
  std::vector<Local> locals_;
  int64_t max_pieces_ = 0;
  int distinct_ = 0;

  float *h_, *d_centres_, *d_slots_;  // a row for each distinct word, centre and used slot
  Word* words_;
  int32_t* word_of_;  // for each centre, its index in words_
  Link *by_word_, *slot_links_, *piece_links_, *sorted_, *spare_;
};

}  // namespace

void word_vectors(gd_device& device, const gd_word_vectors_args& a) {
  parallel_rows(device, a.vectors, [&](int64_t w, auto worker) {
    word_vector<decltype(worker)>(a.words, pieces_of(a.words, w), row(a.vectors, w));
  });
}

void skipgram(gd_device& device, const gd_skipgram_args& a) { Step(device, a).run(); }

}  // namespace godali::cpu
