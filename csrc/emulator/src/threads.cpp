// Blocks of cooperative threads. Each thread is a fiber, and runs until it must wait. A warp runs until all
// its threads wait at a barrier, so warps are as far out of step as CUDA allows.
#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <utility>
#include <vector>

#include "emulator.h"

#ifndef __x86_64__
#error "the emulator switches fibers on x86-64 only"
#endif

// Saves the registers that a callee must keep and the stack pointer, then returns on another stack.
extern "C" void emulator_switch(void** save, void* resume);
asm(R"(
  .pushsection .text
  .type emulator_switch, @function
emulator_switch:
  .irp r, rbp, rbx, r12, r13, r14, r15
  push %\r
  .endr
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  .irp r, r15, r14, r13, r12, rbx, rbp
  pop %\r
  .endr
  ret
  .popsection
)");

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace emulator {
namespace {

constexpr size_t kPage = 4096, kStack = 128 << 10;

struct Copy {
  void* to;
  const void* from;
  size_t bytes, read;
};

struct Thread {
  void* stack;
  uint3 index;
  uint32_t mask;  // of the collective at which it waits
  Collective collective;
  std::vector<Copy> copies;  // asynchronous, and not yet waited for
};

// Sets of lanes. One that is alive but neither ready nor waiting is at the barrier.
struct Warp {
  uint32_t alive, ready, waiting;
  void* operands[32];
};

struct Range {
  const char* start;
  size_t bytes;
};

Thread threads[kMaxThreads];
Warp warps[kMaxThreads / 32];
int warp_count, warps_passed, current;
void* host_stack;
const std::function<void()>* body;
int barrier_line;
std::vector<Range> shared;  // the block's dynamic memory, then its variables
size_t shared_left;
struct sigaction earlier_handler;
std::atomic<pthread_t> runner;  // the thread that is running a kernel

bool in_kernel() { return runner == pthread_self(); }

// Maps `count` regions, with an unreadable page before and after each.
char* map_guarded(size_t count, size_t bytes) {
  auto* start = static_cast<char*>(mmap(nullptr, count * (bytes + kPage) + kPage, PROT_NONE,
                                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  for (size_t i = 0; i < count; i++) {
    if (mprotect(start + kPage + i * (bytes + kPage), bytes, PROT_READ | PROT_WRITE)) abort();
  }
  return start + kPage;
}

// Completes each collective that all its lanes have reached.
void complete_collectives(Warp& warp, const Thread* lanes) {
  for (uint32_t left = warp.waiting; left;) {
    const Thread& first = lanes[std::countr_zero(left)];
    const uint32_t members = first.mask & warp.alive;
    bool complete = (members & ~warp.waiting) == 0;
    for (uint32_t rest = members; rest && complete; rest &= rest - 1) {
      const Thread& other = lanes[std::countr_zero(rest)];
      complete = other.mask == first.mask && other.collective == first.collective;
    }
    left &= complete ? ~members : left - 1;
    if (!complete) continue;
    first.collective(warp.operands, members);
    warp.waiting &= ~members;
    warp.ready |= members;
  }
  if (!warp.ready) fault(cudaErrorLaunchFailure, "a lane in the mask never reaches the same warp operation");
}

// Returns the thread to run next, or -1 when the block has ended.
int next_thread() {
  for (;; warps_passed++) {
    if (warps_passed == warp_count) {
      uint32_t alive = 0;
      for (int w = 0; w < warp_count; w++) alive |= warps[w].ready = warps[w].alive;
      if (!alive) return -1;
      warps_passed = barrier_line = 0;
    }
    const int w = reversed ? warp_count - 1 - warps_passed : warps_passed;
    Warp& warp = warps[w];
    if (!warp.ready && warp.waiting) complete_collectives(warp, threads + 32 * w);
    if (!warp.ready) continue;
    const int lane = reversed ? std::bit_width(warp.ready) - 1 : std::countr_zero(warp.ready);
    warp.ready &= ~(1u << lane);
    return 32 * w + lane;
  }
}

void yield(void** save) {
  const int next = next_thread();
  if (next < 0) return emulator_switch(save, host_stack);
  current = next;
  threadIdx = threads[next].index;
  if (save != &threads[next].stack) emulator_switch(save, threads[next].stack);
}

void thread_main() {
  (*body)();
  warps[current / 32].alive &= ~(1u << lane());
  yield(&threads[current].stack);
}

void run_block(size_t dynamic_bytes, size_t shared_limit) {
  static char* const stacks = map_guarded(kMaxThreads, kStack);
  static char* const dynamic_end = map_guarded(1, 25 * kPage) + 25 * kPage;
  static_assert(kMaxShared <= 25 * kPage);
  char* dynamic = dynamic_end - (dynamic_bytes + 15) / 16 * 16;
  poison(dynamic, dynamic_end - dynamic);
  shared.assign(1, {dynamic, dynamic_bytes});
  shared_left = shared_limit - dynamic_bytes;

  const int count = blockDim.x * blockDim.y * blockDim.z;
  for (int i = 0; i < count; i++) {
    // Staggered, so that the stacks do not share cache sets. thread_main starts as if it had been called.
    auto* top = reinterpret_cast<void**>(stacks + i * (kStack + kPage) + kStack - i % 32 * 384);
    top[-2] = reinterpret_cast<void*>(thread_main);
    threads[i].stack = top - 8;
    threads[i].copies.clear();
  }
  warp_count = (count + 31) / 32;
  for (int w = 0; w < warp_count; w++) {
    warps[w].alive = warps[w].ready = ~0u >> std::max(0, 32 * (w + 1) - count);
    warps[w].waiting = 0;
  }
  warps_passed = barrier_line = 0;
  yield(&host_stack);
}

std::string code_address(void* address) {
  Dl_info library{};
  dladdr(address, &library);
  char text[512];
  snprintf(text, sizeof text, "addr2line -Cife %s %#tx", library.dli_fname,
           static_cast<char*>(address) - static_cast<char*>(library.dli_fbase));
  return text;
}

// Turns a kernel's bad access into an error. Any other goes to the handler that was there, which is Go's.
void on_bad_access(int signal, siginfo_t* info, void* context) {
  const auto* interrupted = static_cast<ucontext_t*>(context);
  if (in_kernel()) {
    pthread_sigmask(SIG_SETMASK, &interrupted->uc_sigmask, nullptr);
    fault(cudaErrorIllegalAddress,
          "illegal memory access (" +
              code_address(reinterpret_cast<void*>(interrupted->uc_mcontext.gregs[REG_RIP])) + ")");
  }
  if (in_device_range(info->si_addr)) fputs("emulator: host code touched device memory\n", stderr);
  if (earlier_handler.sa_flags & SA_SIGINFO) return earlier_handler.sa_sigaction(signal, info, context);
  sigaction(signal, &earlier_handler, nullptr);
}

__attribute__((constructor)) void catch_bad_accesses() {
  struct sigaction action{};
  action.sa_sigaction = on_bad_access;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  sigaction(SIGSEGV, &action, &earlier_handler);
}

// The start of what g++ passes to a sanitiser's handler.
struct Location {
  const char* file;
  uint32_t line;
  std::string text() const { return std::string(" at ") + file + ":" + std::to_string(line); }
};

}  // namespace

void run_grid(const cudaLaunchConfig_t& config, size_t shared_limit, const std::function<void()>& kernel) {
  gridDim = config.gridDim, blockDim = config.blockDim, body = &kernel;
  const auto unflatten = [](size_t i, dim3 size) {
    return uint3{unsigned(i % size.x), unsigned(i / size.x % size.y), unsigned(i / size.x / size.y)};
  };
  for (size_t i = 0; i < blockDim.x * blockDim.y * blockDim.z; i++) threads[i].index = unflatten(i, blockDim);
  const size_t blocks = size_t{gridDim.x} * gridDim.y * gridDim.z;
  runner = pthread_self();
  for (size_t b = 0; b < blocks && !sticky; b++) {
    blockIdx = unflatten(reversed ? blocks - 1 - b : b, gridDim);
    run_block(config.dynamicSmemBytes, shared_limit);
  }
  runner = 0;
}

void fault(cudaError_t error, const std::string& reason) {
  if (!in_kernel()) {
    fprintf(stderr, "emulator: in host code: %s\n", reason.c_str());
    abort();
  }
  sticky = refuse(error, reason + ", in thread " + std::to_string(current) + " of block (" +
                             std::to_string(blockIdx.x) + ", " + std::to_string(blockIdx.y) + ")");
  emulator_switch(&threads[current].stack, host_stack);
  std::unreachable();
}

int lane() { return current % 32; }

void barrier(int line) {
  if (barrier_line && barrier_line != line) {
    fault(cudaErrorLaunchFailure, "threads wait at different barriers, on lines " +
                                      std::to_string(barrier_line) + " and " + std::to_string(line));
  }
  barrier_line = line;
  yield(&threads[current].stack);
}

void join(uint32_t mask, void* operand, Collective collective) {
  if (!(mask >> lane() & 1)) fault(cudaErrorLaunchFailure, "a lane is not in its own mask");
  Thread& thread = threads[current];
  thread.mask = mask, thread.collective = collective;
  Warp& warp = warps[current / 32];
  warp.operands[lane()] = operand;
  warp.waiting |= 1u << lane();
  yield(&thread.stack);
}

void* dynamic_shared() { return const_cast<char*>(shared[0].start); }

void* place_shared(size_t bytes, size_t alignment) {
  const size_t pages = (bytes + alignment) / kPage + 1;
  char* start = map_guarded(1, pages * kPage) + pages * kPage - bytes;
  return bytes / alignment % 2 ? start : start - alignment;
}

void declare_shared(void* variable, size_t bytes) {
  for (const Range& known : shared) {
    if (known.start == variable) return;
  }
  if (bytes > shared_left) fault(cudaErrorLaunchOutOfResources, "too much shared memory");
  shared_left -= bytes;
  shared.push_back({static_cast<char*>(variable), bytes});
  poison(variable, bytes);
}

void require_shared(const void* address, size_t bytes) {
  const auto* start = static_cast<const char*>(address);
  if (reinterpret_cast<uintptr_t>(address) % bytes) fault(cudaErrorMisalignedAddress, "misaligned address");
  for (const Range& known : shared) {
    if (start >= known.start && start + bytes <= known.start + known.bytes) return;
  }
  fault(cudaErrorIllegalAddress, "an address outside shared memory");
}

void start_copy(void* to, const void* from, size_t bytes, size_t read) {
  require_shared(to, bytes);
  if (reinterpret_cast<uintptr_t>(from) % bytes) fault(cudaErrorMisalignedAddress, "misaligned address");
  if (!in_device_range(from)) fault(cudaErrorIllegalAddress, "a copy from outside global memory");
  poison(to, bytes);
  threads[current].copies.push_back({to, from, bytes, read});
}

void finish_copies() {
  for (const Copy& copy : threads[current].copies) {
    memset(copy.to, 0, copy.bytes);
    memcpy(copy.to, copy.from, copy.read);
  }
  threads[current].copies.clear();
}

// The library's sources are compiled with -fsanitize=alignment,bounds, but these stand in for its run time.
extern "C" void __ubsan_handle_type_mismatch_v1(const Location* where, void*) {
  fault(cudaErrorMisalignedAddress, "misaligned address" + where->text());
}
extern "C" void __ubsan_handle_out_of_bounds(const Location* where, void*) {
  fault(cudaErrorIllegalAddress, "index out of bounds" + where->text());
}

}  // namespace emulator
