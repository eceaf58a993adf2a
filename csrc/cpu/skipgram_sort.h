// Gathering gradients by the row that they belong to, so that one thread adds them in a fixed order.
#ifndef GODALI_CPU_SKIPGRAM_SORT_H_
#define GODALI_CPU_SKIPGRAM_SORT_H_

#include <utility>

#include "backend.h"

namespace godali::cpu::rows {

// Row `source` of one matrix is a term of row `target` of another. A negative target marks an unused link.
struct Link {
  int32_t target, source;
};

// One pass of a radix sort: a stable sort by the `bits` bits of the target that start at `shift`.
constexpr int kMaxDigitBits = 11;
GD_INLINE void sort_by_digit(const Link* from, Link* to, int count, int shift, int bits) {
  const int mask = (1 << bits) - 1;
  int next[1 << kMaxDigitBits];
  std::fill_n(next, mask + 1, 0);
  for (int i = 0; i < count; i++) next[from[i].target >> shift & mask]++;
  for (int digit = 0, total = 0; digit <= mask; digit++) total += std::exchange(next[digit], total);
  for (int i = 0; i < count; i++) to[next[from[i].target >> shift & mask]++] = from[i];
}

// Copies the used links to `sorted` so that those of one target, which is below `targets`, are adjacent and
// keep their order. Returns how many there are. `spare` has room for as many.
// Each thread sorts the targets that end in certain bits.
inline int sort_links(const gd_device& device, const Link* links, int count, int64_t targets, Link* sorted,
                      Link* spare) {
  constexpr int kPartLinks = 2048;  // fewer are not worth a thread
  int part_bits = 0, bits = 1;
  while (2 << part_bits <= std::min(device.threads, count / kPartLinks)) part_bits++;
  while (targets > int64_t{1} << (part_bits + bits)) bits++;
  const int mask = (1 << part_bits) - 1, passes = ceil_div(bits, kMaxDigitBits),
            digit_bits = ceil_div(bits, passes);
  int used = 0;
  parallel_for(device, mask + 1, [&](int part, auto) {
    int first = 0, size = 0;
    for (int i = 0; i < count; i++) {
      first += (links[i].target >= 0) & ((links[i].target & mask) < part);
      size += (links[i].target >= 0) & ((links[i].target & mask) == part);
    }
    Link *from = (passes % 2 ? spare : sorted) + first, *to = (passes % 2 ? sorted : spare) + first;
    for (int i = 0, kept = 0; kept < size; i++) {
      from[kept] = links[i];
      kept += (links[i].target >= 0) & ((links[i].target & mask) == part);
    }
    for (int pass = 0; pass < passes; pass++, std::swap(from, to)) {
      sort_by_digit(from, to, size, part_bits + pass * digit_bits, digit_bits);
    }
    if (part == mask) used = first + size;
  });
  return used;
}

// Calls f(first, size, worker) for the links of each target. A task takes the targets whose first link is
// among its `step`.
template <class F>
void parallel_targets(const gd_device& device, const Link* sorted, int count, int step, const F& f) {
  parallel_for(device, ceil_div(count, step), [&](int task, auto worker) {
    const int end = std::min(count, (task + 1) * step);
    int first = task * step;
    while (first > 0 && first < end && sorted[first].target == sorted[first - 1].target) first++;
    for (int next = first; first < end; first = next) {
      while (next < count && sorted[next].target == sorted[first].target) next++;
      f(first, next - first, worker);
    }
  });
}

}  // namespace godali::cpu::rows
#endif  // GODALI_CPU_SKIPGRAM_SORT_H_
