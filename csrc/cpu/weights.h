// Products with a layer's constant weights, packed once. Translation multiplies them by a few rows at a time,
// so the rows are read where they lie, and a strip of the weights is read in order, once for a tile of rows.
#ifndef GODALI_CPU_WEIGHTS_H_
#define GODALI_CPU_WEIGHTS_H_

#include "matmul.h"

namespace godali::cpu {

// A word is the 32 bits along k that an instruction takes at once: one fp32, two bf16 or four int8.
enum class Encoding { kF32, kBf16, kInt8 };

// Some rows of A, from row i on, and the strip of B that starts at column j.
struct WeightTile {
  const int32_t* a;
  int64_t stride, words;   // of a's rows
  const int32_t* b;        // for each word along k, that of each column
  const float* row_scale;  // these three are for int8
  const int32_t* row_sum;
  const float* column_scale;
  int64_t i, j;
  const char* ahead;  // asked for meanwhile, `pace` bytes further at each word
  int64_t pace;
};

struct WeightKernel {
  Encoding encoding;
  int columns, rows;  // of a strip, and the most of a tile
  int8_t bias;        // added to each int8 of B, for an instruction that takes them unsigned
  void (*multiply)(const gd_matmul_args&, const WeightTile&, int rows);
};

extern const WeightKernel kF32Avx2, kInt8Avx2, kF32Avx512, kBf16Avx512, kInt8Vnni;

// The packed copies of a device's constants.
class PackedWeights {
 public:
  void set(gd_device&, const gd_set_constant_args&, const WeightKernel&);
  // Returns false if b has no packed copy.
  bool multiply(gd_device&, const gd_matmul_args&) const;
  void forget(uintptr_t address, int64_t bytes);
  bool empty() const { return copies_.empty(); }

 private:
  struct Copy {
    gd_matrix of;
    const WeightKernel* kernel;
    std::shared_ptr<char> memory;  // each strip's words, then each column's scale
  };
  std::shared_ptr<char> reserve(int64_t bytes);

  std::map<uintptr_t, Copy> copies_;
  std::weak_ptr<Scratch> block_;  // small copies share huge pages
  char *next_ = nullptr, *end_ = nullptr;
};

}  // namespace godali::cpu
#endif  // GODALI_CPU_WEIGHTS_H_
