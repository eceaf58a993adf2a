// bf16 products by our own kernels. Both operands are packed into panels that a kernel reads in order,
// whichever way they were transposed, and c is finished while its sums are still in the cache.
#ifndef GODALI_CPU_PANELS_H_
#define GODALI_CPU_PANELS_H_

#include "matmul.h"

namespace godali::cpu {

constexpr int64_t kLanes = 16;      // rows of A, or columns of B, in a panel
constexpr int64_t kDepth = 256;     // elements along k in a panel: a run
constexpr int64_t kBlockRows = 64;  // rows of A that share one pass over B

struct alignas(64) Panel {
  float scale[kLanes];                    // where a kernel encodes the elements
  int32_t start[kLanes];                  // where it folds them: what takes the extra products off a sum
  uint16_t pairs[kDepth / 2][kLanes][2];  // neighbours along k lie together, as the instructions want them
};

// The pairs in a run, padded with zeros to whole transposes and whole turns of a kernel's inner loop.
constexpr int64_t run_pairs(int64_t depth, int64_t run) {
  return round_up(std::min(kDepth, depth - run * kDepth), 16) / 2;
}

// Part of a matrix that is asked for a few cache lines at a time. Its rows are too short for the hardware
// to see a stream in them, and a request for all at once would stall.
struct Lookahead {
  const char* row = nullptr;
  int64_t rows = 0, bytes = 0, stride = 0;
  int64_t done = 0;  // bytes of the row

  GD_INLINE void fetch(int64_t lines) {
    for (; lines > 0 && rows > 0; lines--) {
      __builtin_prefetch(row + done, 0, 2);
      if ((done += 64) >= bytes) row += stride, rows--, done = 0;
    }
  }
};

// Some rows and columns of c, and their packed operands. A panel's runs lie together.
struct Block {
  const Panel *a, *b;
  int64_t depth, runs;
  int64_t i, rows, j, cols;
  float* sums;     // room for kBlockRows x kDepth
  Lookahead next;  // the part of A that this thread packs next
};

struct PanelKernel {
  void (*encode)(Panel&, int64_t pairs);  // optional: turns a panel of bf16 into the kernel's numbers
  void (*multiply)(const gd_matmul_args&, const Block&);
};

extern const PanelKernel kInt16Kernel;   // for AVX2
extern const PanelKernel kBf16Kernel;    // for AVX-512 with bf16
extern const PanelKernel kFoldedKernel;  // for those of them that add integers beside multiplying

void matmul_panels(gd_device&, const gd_matmul_args&, const PanelKernel&, Constants<std::vector<CacheLine>>&);

}  // namespace godali::cpu
#endif  // GODALI_CPU_PANELS_H_
