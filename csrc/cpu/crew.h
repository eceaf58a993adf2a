// Threads for the many short operators of a decoding step. An OpenMP loop waits for its whole team, twice.
// Here the caller waits only for tasks that another thread has taken, so a hand-off is cheap and a late
// thread costs nothing.
#ifndef GODALI_CPU_CREW_H_
#define GODALI_CPU_CREW_H_

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "backend.h"

namespace godali::cpu {

// Arithmetic on subnormals can be a hundred times slower, and decaying moments are full of them.
struct FlushSubnormals {
#ifdef __x86_64__
  const unsigned saved = __builtin_ia32_stmxcsr();
  FlushSubnormals() { __builtin_ia32_ldmxcsr(saved | 0x8040); }
  ~FlushSubnormals() { __builtin_ia32_ldmxcsr(saved); }
#endif
};

class Crew {
 public:
  // The caller of `run` is one of the threads.
  explicit Crew(int threads);
  ~Crew() { dismiss(); }
  void run(int64_t tasks, detail::Task, const void* f);

 private:
  bool take_task(int thread);
  void serve(int thread);
  void dismiss();

  alignas(64) std::atomic<int64_t> untaken_{0};
  int64_t tasks_ = 0;  // these three stand still while a task is unfinished
  detail::Task task_ = nullptr;
  const void* f_ = nullptr;
  alignas(64) std::atomic<int64_t> unfinished_{0};
  alignas(64) std::atomic<int> sleepers_{0};
  bool dismissed_ = false;
  std::mutex mutex_;
  std::condition_variable wake_;
  std::vector<std::thread> threads_;
};

// A device has a crew while it holds packed weights: it is then translating, and oneDNN's team is idle.
Crew* crew_of(const gd_device&);

}  // namespace godali::cpu
#endif  // GODALI_CPU_CREW_H_
