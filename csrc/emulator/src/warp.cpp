// What the lanes of a warp do together. The fragment layouts are those of the PTX manual.
#include <bit>

#include "emulator.h"

namespace emulator {
namespace {

void require_whole_warp(uint32_t lanes) {
  if (~lanes) fault(cudaErrorLaunchFailure, "a matrix instruction without all 32 lanes");
}

// Element i of a fragment of 16-bit values, two to a register, the first in the low half.
uint16_t element(const uint32_t* registers, int i) { return registers[i / 2] >> i % 2 * 16; }

struct LoadOperand {
  uint32_t* registers;
  const uint16_t* row;
};

// Lanes 8 m to 8 m + 7 name the rows of matrix m. Four neighbouring lanes receive a row, or a column.
template <bool Transposed>
void load_matrices(void* const* operands, uint32_t lanes) {
  require_whole_warp(lanes);
  for (int m = 0; m < 4; m++) {
    uint16_t matrix[8][8];
    for (int r = 0; r < 8; r++) memcpy(matrix[r], static_cast<LoadOperand*>(operands[8 * m + r])->row, 16);
    for (int lane = 0; lane < 32; lane++) {
      const auto at = [&](int i) -> uint32_t {
        return Transposed ? matrix[i][lane / 4] : matrix[lane / 4][i];
      };
      static_cast<LoadOperand*>(operands[lane])->registers[m] = at(lane % 4 * 2) | at(lane % 4 * 2 + 1) << 16;
    }
  }
}

struct ProductOperand {
  float* c;
  const uint32_t *a, *b;
};

void multiply(void* const* operands, uint32_t lanes) {
  require_whole_warp(lanes);
  float a[16][16], b[16][8], product[16][8] = {};
  for (int lane = 0; lane < 32; lane++) {
    const auto& x = *static_cast<ProductOperand*>(operands[lane]);
    const int group = lane / 4, pair = lane % 4 * 2;
    for (int i = 0; i < 8; i++)
      a[group + (i & 2) * 4][pair + (i & 1) + (i & 4) * 2] = from_bf16(element(x.a, i));
    for (int i = 0; i < 4; i++) b[pair + (i & 1) + (i & 2) * 4][group] = from_bf16(element(x.b, i));
  }
  for (int k = 0; k < 16; k++) {
    for (int i = 0; i < 16; i++) {
      for (int j = 0; j < 8; j++) product[i][j] += a[i][k] * b[k][j];
    }
  }
  for (int lane = 0; lane < 32; lane++) {
    float* c = static_cast<ProductOperand*>(operands[lane])->c;
    for (int i = 0; i < 4; i++) c[i] += product[lane / 4 + (i & 2) * 4][lane % 4 * 2 + (i & 1)];
  }
}

}  // namespace

uint64_t shuffle(uint32_t mask, uint64_t value, int source) {
  struct Operand {
    uint64_t value, result;
    int source;
  } mine{value, uint64_t{kPoison} << 32 | kPoison, source};  // what an absent lane gives is undefined
  join(mask, &mine, [](void* const* operands, uint32_t lanes) {
    for (uint32_t rest = lanes; rest; rest &= rest - 1) {
      auto& x = *static_cast<Operand*>(operands[std::countr_zero(rest)]);
      if (lanes >> x.source & 1) x.result = static_cast<Operand*>(operands[x.source])->value;
    }
  });
  return mine.result;
}

uint32_t ballot(uint32_t mask, bool vote) {
  uint32_t mine = uint32_t{vote} << lane();
  join(mask, &mine, [](void* const* operands, uint32_t lanes) {
    const auto first = [&](uint32_t set) { return static_cast<uint32_t*>(operands[std::countr_zero(set)]); };
    uint32_t votes = 0;
    for (uint32_t rest = lanes; rest; rest &= rest - 1) votes |= *first(rest);
    for (uint32_t rest = lanes; rest; rest &= rest - 1) *first(rest) = votes;
  });
  return mine;
}

void ldmatrix_x4(uint32_t registers[4], const void* row, bool transposed) {
  require_shared(row, 16);
  LoadOperand mine{registers, static_cast<const uint16_t*>(row)};
  join(~0u, &mine, transposed ? load_matrices<true> : load_matrices<false>);
}

void mma_m16n8k16(float c[4], const uint32_t a[4], const uint32_t b[2]) {
  ProductOperand mine{c, a, b};
  join(~0u, &mine, multiply);
}

}  // namespace emulator
