// Packing constant weights, rounding rows to int8, and dealing a product's tiles to the threads.
#include "weights.h"

namespace godali::cpu {
namespace {

int64_t words_of(const WeightKernel& kernel, int64_t k) {
  return ceil_div(k, kernel.encoding == Encoding::kInt8 ? 4 : kernel.encoding == Encoding::kBf16 ? 2 : 1);
}

struct Rounded {
  float scale;  // not finite if an element is not
  int32_t sum;
};

// Rounds x to multiples of 1 / 127 of its largest size, adds `bias`, and fills up the last word.
template <class T>
GD_INLINE Rounded round_to_int8(const T* __restrict x, int n, int8_t bias, int32_t* words) {
  int8_t* __restrict to = reinterpret_cast<int8_t*>(words);
  int32_t top = bit_cast<int32_t>(1e-30f);
  uint32_t sum = 0;
  for (int j = 0; j < n; j++) top = std::max(top, bit_cast<int32_t>(widen(x[j])) & INT32_MAX);
  const float factor = 127 / bit_cast<float>(top);
  for (int j = 0; j < n; j++) {
    const uint32_t q =
        bit_cast<uint32_t>(widen(x[j]) * factor + kRoundingShift) - bit_cast<uint32_t>(kRoundingShift);
    to[j] = static_cast<int8_t>(q + bias);
    sum += q;
  }
  for (int j = n; j % 4 != 0; j++) to[j] = bias;
  return {bit_cast<float>(top) / 127, static_cast<int32_t>(sum)};
}

// Turns one column of B into words, and returns its scale.
GD_INLINE float encode(const WeightKernel& kernel, const float* x, int n, int32_t* words) {
  if (kernel.encoding == Encoding::kInt8) return round_to_int8(x, n, kernel.bias, words).scale;
  if (kernel.encoding == Encoding::kF32) {
    memcpy(words, x, n * sizeof *x);
  } else {
    for (int w = 0; w < n / 2; w++) {
      words[w] = static_cast<uint32_t>(narrow<bf16>(x[2 * w])) |
                 static_cast<uint32_t>(narrow<bf16>(x[2 * w + 1])) << 16;
    }
  }
  return 1;
}

// Transposes a square of words, by interleaving the first half of its rows with the second, log2(W) times.
template <int W>
GD_INLINE void transpose(const int32_t* from, int64_t from_stride, int32_t* to, int64_t to_stride) {
  typename Vectors<int32_t, W>::Type rows[W], mixed[W], low, high;
  for (int i = 0; i < W; i++) low[i] = i / 2 + i % 2 * W, high[i] = low[i] + W / 2;
#pragma GCC unroll 16
  for (int i = 0; i < W; i++) memcpy(&rows[i], from + i * from_stride, sizeof low);
#pragma GCC unroll 4
  for (int done = 1; done < W; done *= 2) {
#pragma GCC unroll 16
    for (int i = 0; i < W; i++)
      mixed[i] = __builtin_shuffle(rows[i / 2], rows[i / 2 + W / 2], i % 2 ? high : low);
#pragma GCC unroll 16
    for (int i = 0; i < W; i++) rows[i] = mixed[i];
  }
#pragma GCC unroll 16
  for (int i = 0; i < W; i++) memcpy(to + i * to_stride, &rows[i], sizeof low);
}

// Gives the tiles of a product their rows of A, which for int8 it first rounds.
WeightTile prepare_rows(gd_device& device, const gd_matrix& a, const WeightKernel& kernel) {
  WeightTile t{};
  t.words = words_of(kernel, a.cols);
  if (kernel.encoding != Encoding::kInt8) {
    t.a = row<int32_t>(a, 0);
    t.stride = a.stride * element_bytes(a) / 4;
    return t;
  }
  const int64_t stride = round_up(t.words, 16);
  int32_t *words = device.scratch.get<int32_t>(a.rows * (stride + 2)), *sums = words + a.rows * stride;
  float* scales = reinterpret_cast<float*>(sums + a.rows);
  with_type(a, [&](auto type) {
    parallel_rows(device, a, [&](int64_t i, auto) {
      const Rounded r = round_to_int8(row<decltype(type)>(a, i), a.cols, 0, words + i * stride);
      scales[i] = r.scale, sums[i] = r.sum;
    });
  });
  t.a = words, t.stride = stride, t.row_scale = scales, t.row_sum = sums;
  return t;
}

// The part-th of `parts` nearly equal shares of n starts here.
constexpr int64_t share(int64_t n, int64_t part, int64_t parts) { return n * part / parts; }

}  // namespace

std::shared_ptr<char> PackedWeights::reserve(int64_t bytes) {
  std::shared_ptr<Scratch> block = block_.lock();
  if (!block || bytes > end_ - next_) {
    const int64_t size = std::max<int64_t>(bytes, 64 << 20);  // what is never touched costs nothing
    block_ = block = std::make_shared<Scratch>();
    next_ = block->get<char>(size);
    end_ = next_ + size;
  }
  next_ += bytes;
  return {block, next_ - bytes};
}

void PackedWeights::set(gd_device& device, const gd_set_constant_args& a, const WeightKernel& kernel) {
  const int64_t n = a.from.rows, words = words_of(kernel, a.from.cols), width = kernel.columns;
  const int64_t strips = ceil_div(n, width), stride = words | 16;  // not a power of two, for the cache's sake
  const Copy copy{a.to, &kernel, reserve(strips * width * (words + 1) * 4)};
  int32_t* packed = reinterpret_cast<int32_t*>(copy.memory.get());
  float* scales = reinterpret_cast<float*>(packed + strips * width * words);
  int32_t* memory = device.scratch.get<int32_t>(device.threads * 16 * stride);
  parallel_for(device, strips, [&](int64_t strip, auto worker) {
    int32_t* columns = memory + worker.thread * 16 * stride;
    for (int64_t first = 0; first < width; first += 16) {
      for (int64_t x = 0, j = strip * width + first; x < 16; x++, j++) {
        scales[j] = encode(kernel, row(a.from, std::min(j, n - 1)), a.from.cols, columns + x * stride);
      }
      constexpr int kLanes = decltype(worker)::kLanes;
      int64_t w = 0;
      for (; w + kLanes <= words; w += kLanes) {
        for (int x = 0; x < 16; x += kLanes) {
          transpose<kLanes>(columns + x * stride + w, stride,
                            packed + (strip * words + w) * width + first + x, width);
        }
      }
      for (; w < words; w++) {
        for (int x = 0; x < 16; x++)
          packed[(strip * words + w) * width + first + x] = columns[x * stride + w];
      }
    }
  });
  copies_[a.to.data] = copy;
}

void PackedWeights::forget(uintptr_t address, int64_t bytes) {
  copies_.erase(copies_.lower_bound(address), copies_.lower_bound(address + bytes));
}

bool PackedWeights::multiply(gd_device& device, const gd_matmul_args& args) const {
  const auto after = copies_.upper_bound(args.b.data);
  if (after == copies_.begin()) return false;
  const Copy& copy = std::prev(after)->second;
  const gd_matrix &of = copy.of, &b = args.b;
  if (b.data >= of.data + ((of.rows - 1) * of.stride + of.cols) * element_bytes(of)) return false;
  require(
      b.data == of.data && b.rows == of.rows && b.cols == of.cols && args.transpose_b && !args.transpose_a,
      "a constant must be used whole and transposed, with rows that are not");

  const WeightKernel& kernel = *copy.kernel;
  const WeightTile whole = prepare_rows(device, args.a, kernel);
  const int64_t m = args.c.rows, strips = ceil_div(args.c.cols, kernel.columns),
                strip_words = kernel.columns * whole.words;
  const int32_t* packed = reinterpret_cast<const int32_t*>(copy.memory.get());
  const float* scales = reinterpret_cast<const float*>(packed + strips * strip_words);

  // A block of rows stays in the L2 cache while the strips pass. A task is worth about a microsecond or more.
  const int64_t tiles = ceil_div(m, kernel.rows),
                blocks = std::min(tiles, ceil_div(m * whole.words, 80 << 10));
  const int64_t worth = tiles * strips * strip_words / (24 << 10);
  const int64_t tasks =
      device.threads == 1
          ? 1
          : std::min(worth, device.threads * std::clamp<int64_t>(worth / (8 * device.threads), 1, 8));
  const int64_t parts = std::clamp<int64_t>(ceil_div(tasks, blocks), 1, strips);
  plain_for(device, blocks * parts, [&](int64_t task, int) {
    const int64_t first = share(tiles, task / parts, blocks),
                  count = share(tiles, task / parts + 1, blocks) - first;
    WeightTile t = whole;
    // Several tiles share the fetching of the next strip. One alone streams, and looks a little ahead.
    t.pace = count == 1 ? 4 * kernel.columns : ceil_div(4 * kernel.columns, count);
    for (int64_t s = share(strips, task % parts, parts), end = share(strips, task % parts + 1, parts);
         s < end; s++) {
      t.j = s * kernel.columns, t.b = packed + s * strip_words, t.column_scale = scales + t.j;
      t.ahead = reinterpret_cast<const char*>(t.b + (count == 1 ? 1024 : strip_words));
      for (int64_t tile = first; tile < first + count; tile++, t.ahead += t.pace * t.words) {
        t.i = tile * kernel.rows, t.a = whole.a + t.i * t.stride;
        kernel.multiply(args, t, std::min<int64_t>(kernel.rows, m - t.i));
      }
    }
  });
  return true;
}

}  // namespace godali::cpu
