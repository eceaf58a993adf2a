#include "crew.h"

namespace godali::cpu {
namespace {

constexpr int kSpins = 4000;  // about 0.1 ms

// Waits a moment. Now and then it offers the core, which the thread that is waited for may share.
void relax(int64_t waited) {
  if (waited % 256 == 255) std::this_thread::yield();
#ifdef __x86_64__
  __builtin_ia32_pause();
#endif
}

}  // namespace

Crew::Crew(int threads) {
  try {
    for (int thread = 1; thread < threads; thread++) threads_.emplace_back(&Crew::serve, this, thread);
  } catch (...) {
    dismiss();
    throw;
  }
}

void Crew::dismiss() {
  {
    const std::lock_guard lock(mutex_);
    dismissed_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

bool Crew::take_task(int thread) {
  for (int64_t left = untaken_.load(); left > 0;) {
    if (untaken_.compare_exchange_weak(left, left - 1)) {
      task_(f_, tasks_ - left, thread);
      unfinished_--;
      return true;
    }
  }
  return false;
}

void Crew::serve(int thread) {
  [[maybe_unused]] const FlushSubnormals flush;
  for (;;) {
    for (int idle = 0; idle < kSpins; idle++) {
      if (take_task(thread)) {
        idle = 0;
      } else {
        relax(idle);
      }
    }
    std::unique_lock lock(mutex_);
    if (dismissed_) return;
    sleepers_++;
    if (untaken_ == 0) wake_.wait(lock);
  }
}

void Crew::run(int64_t tasks, detail::Task task, const void* f) {
  tasks_ = tasks, task_ = task, f_ = f;
  unfinished_ = tasks;
  untaken_ = tasks;
  if (sleepers_ > 0) {
    const std::lock_guard lock(mutex_);
    sleepers_ = 0;
    wake_.notify_all();
  }
  [[maybe_unused]] const FlushSubnormals flush;
  while (take_task(0)) {
  }
  for (int64_t waited = 0; unfinished_ > 0; waited++) relax(waited);
}

}  // namespace godali::cpu
