// What every CPU operator builds on: the device, row access and the parallel loop.
#ifndef GODALI_CPU_BACKEND_H_
#define GODALI_CPU_BACKEND_H_

#include <omp.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <string>
#include <type_traits>

#include "common/operands.h"
#include "godali.h"

// A loop of up to 8 turns that is unrolled, so that the arrays that it indexes can stay in registers.
#define GD_EACH(name, count) _Pragma("GCC unroll 8") for (int name = 0; name < (count); name++)

namespace godali::cpu {

enum class Isa { kBaseline, kAvx2, kAvx512 };

// Working memory that grows to the largest request and is then reused.
class Scratch {
 public:
  // Room for `count` values, aligned to 64 bytes. It voids the result of the call before.
  template <class T>
  T* get(int64_t count) {
    return static_cast<T*>(reserve(count * static_cast<int64_t>(sizeof(T))));
  }

 private:
  void* reserve(int64_t bytes);
  std::unique_ptr<void, void (*)(void*)> memory_{nullptr, std::free};
  int64_t bytes_ = 0;
};

struct Products;  // the state of matmul

}  // namespace godali::cpu

struct gd_device {
  int threads = 1;
  godali::cpu::Isa isa = godali::cpu::Isa::kBaseline;
  bool vnni = false;   // whether kAvx512 has 8-bit dot products
  bool folds = false;  // whether it adds integers on other units than it multiplies them, as AMD's do
  std::string error;
  godali::cpu::Scratch scratch;  // for the operator that is running
  std::shared_ptr<godali::cpu::Products> products;
};

namespace godali::cpu {

// An operator reports failure by throwing, which it must not do inside a parallel loop.
#define GD_DECLARE(name) void name(gd_device&, const gd_##name##_args&);
GD_OPERATORS(GD_DECLARE)
#undef GD_DECLARE

constexpr int64_t element_bytes(const gd_matrix& m) { return m.dtype == GD_BF16 ? 2 : 4; }

// Span s, which must lie within its queries and keys.
inline gd_span checked_span(const gd_matrix& spans, int64_t s, const gd_matrix& q, const gd_matrix& k) {
  const gd_span span = record<gd_span>(spans, s);
  require(!is_outside(span, q, k), kSpanOutside);
  return span;
}

// What a task knows of the thread that runs it.
template <int Lanes>
struct Worker {
  static constexpr int kLanes = Lanes;  // floats in a vector register
  typedef float Vector __attribute__((vector_size(4 * Lanes), aligned(4)));
  int thread;  // below gd_device::threads
};

// A vector register's worth of T, anywhere in memory.
template <class T, int Lanes>
struct Vectors {
  typedef T Type __attribute__((vector_size(sizeof(T) * Lanes), aligned(sizeof(T)), may_alias));
};

// narrow<bf16> on each lane of a result of arithmetic. A NaN is not rounded, and so stays one.
template <class Floats, class Bits>
GD_INLINE void round_to_bf16(Floats x, Bits& rounded) {
  const Bits bits = (Bits)x, unless_nan = ((0x7f800000u - (bits & 0x7fffffffu)) >> 31) - 1u;
  rounded = (bits + ((0x7fffu + ((bits >> 16) & 1u)) & unless_nan)) >> 16;
}

namespace detail {

// Each of these compiles the task, and all that it calls, for one instruction set.
template <class F>
__attribute__((flatten)) void run_baseline(const F& f, int64_t task, int thread) {
  f(task, Worker<4>{thread});
}
#ifdef __x86_64__
template <class F>
__attribute__((flatten, target("avx2,fma"))) void run_avx2(const F& f, int64_t task, int thread) {
  f(task, Worker<8>{thread});
}
template <class F>
__attribute__((flatten, target("avx512f,avx512bw,avx512dq,avx512vl,fma"))) void run_avx512(const F& f,
                                                                                           int64_t task,
                                                                                           int thread) {
  f(task, Worker<16>{thread});
}
#endif

using Task = void (*)(const void* f, int64_t task, int thread);
void run_tasks(const gd_device&, int64_t tasks, Task, const void* f);

}  // namespace detail

// Calls f(task, thread) as parallel_for does, but compiles f only for its own file's instruction set.
template <class F>
void plain_for(const gd_device& device, int64_t tasks, const F& f) {
  detail::run_tasks(
      device, tasks,
      [](const void* g, int64_t task, int thread) { (*static_cast<const F*>(g))(task, thread); }, &f);
}

// Calls f(task, worker) for each task below `tasks`, on the device's threads and with its widest vectors;
// subnormal floats count as 0. Any thread may take any task, so a result must depend on the task alone.
template <class F>
void parallel_for(const gd_device& device, int64_t tasks, const F& f) {
  void (*run)(const F&, int64_t, int) = detail::run_baseline<F>;
#ifdef __x86_64__
  if (device.isa == Isa::kAvx2) run = detail::run_avx2<F>;
  if (device.isa == Isa::kAvx512) run = detail::run_avx512<F>;
#endif
  plain_for(device, tasks, [&](int64_t task, int thread) { run(f, task, thread); });
}

// The elements of a task that is worth handing to another thread.
constexpr int64_t kGrain = 16384;

// Calls f(i, worker) for each row of x.
template <class F>
void parallel_rows(const gd_device& device, const gd_matrix& x, const F& f) {
  const int64_t step = ceil_div(kGrain, std::max<int64_t>(x.cols, 1));
  parallel_for(device, ceil_div(x.rows, step), [&](int64_t task, auto worker) {
    for (int64_t i = task * step; i < std::min(x.rows, (task + 1) * step); i++) f(i, worker);
  });
}

}  // namespace godali::cpu
#endif  // GODALI_CPU_BACKEND_H_
