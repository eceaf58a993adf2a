// The CPU back end's table: the device, its memory and its threads.
#include "backend.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>
#include <cstring>
#include <fstream>

#include "crew.h"
#include "matmul.h"

namespace godali::cpu {

void* Scratch::reserve(int64_t bytes) {
  if (bytes > bytes_ || !memory_) {
    constexpr int64_t kHugePage = 2 << 20;
    const int64_t size = round_up(bytes + 1, kHugePage);
    memory_.reset();
    memory_.reset(std::aligned_alloc(kHugePage, size));
    if (!memory_) throw std::runtime_error("out of memory");
    madvise(memory_.get(), size, MADV_HUGEPAGE);
    bytes_ = size;
  }
  return memory_.get();
}

namespace {

std::string processor_name() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    const size_t colon = line.find(": ");
    if (line.rfind("model name", 0) == 0 && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "CPU";
}

template <class F>
int guarded(gd_device* device, const F& f) {
  try {
    f();
    return 0;
  } catch (const std::exception& e) {
    device->error = e.what();
    return 1;
  }
}

int open(int32_t, int32_t threads, gd_device** out, gd_device_info* info) {
  gd_device* device = *out = new (std::nothrow) gd_device;
  if (!device) return 1;
  return guarded(device, [&] {
    device->threads = threads;
    omp_set_dynamic(0);
    omp_set_num_threads(threads);  // for oneDNN
    snprintf(info->name, sizeof info->name, "%s", processor_name().c_str());
    info->memory = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
    info->free_memory = info->memory;
    snprintf(info->build, sizeof info->build, "C++ %s", __VERSION__);
    info->tile_bytes = int64_t{4 << 20} * std::max(threads, 2);
    open_products(*device, *info);
  });
}

int alloc(gd_device* device, int64_t bytes, uintptr_t* address) {
  return guarded(device, [&] {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::runtime_error(strerror(errno));
    madvise(memory, bytes, MADV_HUGEPAGE);
    *address = reinterpret_cast<uintptr_t>(memory);
  });
}

int release(gd_device* device, uintptr_t address, int64_t bytes) {
  forget_constants(*device, address, bytes);
  munmap(reinterpret_cast<void*>(address), bytes);
  return 0;
}

void copy_rows(gd_device& device, const gd_matrix& m, void* to, int64_t to_stride, const void* from,
               int64_t from_stride) {
  const int64_t size = element_bytes(m), parts = ceil_div(m.rows * m.cols * size, 4 << 20);
  plain_for(device, parts, [&](int64_t part, int) {
    for (int64_t i = m.rows * part / parts; i < m.rows * (part + 1) / parts; i++) {
      memcpy(static_cast<char*>(to) + i * to_stride * size,
             static_cast<const char*>(from) + i * from_stride * size, m.cols * size);
    }
  });
}

int upload(gd_device* device, const gd_matrix* m, const void* host) {
  forget_constants(*device, *m);
  copy_rows(*device, *m, row(*m, 0), m->stride, host, m->cols);
  return 0;
}

int download(gd_device* device, const gd_matrix* m, void* host) {
  copy_rows(*device, *m, host, m->cols, row(*m, 0), m->stride);
  return 0;
}

int no_graphs(gd_device* device) {
  return guarded(device, [] { require(false, "the CPU does not record graphs"); });
}

}  // namespace

void detail::run_tasks(const gd_device& device, int64_t tasks, Task run, const void* f) {
  if (tasks <= 1 || device.threads == 1) {  // even a team of one costs a system call
    [[maybe_unused]] const FlushSubnormals flush;
    for (int64_t task = 0; task < tasks; task++) run(f, task, 0);
    return;
  }
  if (Crew* crew = crew_of(device)) return crew->run(tasks, run, f);
#pragma omp parallel num_threads(device.threads)
  {
    [[maybe_unused]] const FlushSubnormals flush;
#pragma omp for schedule(dynamic) nowait
    for (int64_t task = 0; task < tasks; task++) run(f, task, omp_get_thread_num());
  }
}

}  // namespace godali::cpu

const gd_backend* gd_cpu_backend() {
  namespace cpu = godali::cpu;
#define GD_ENTRY(name)                                               \
  [](gd_device* device, const gd_##name##_args* args) {              \
    return cpu::guarded(device, [&] { cpu::name(*device, *args); }); \
  },
  static const gd_backend table = {
      GD_ABI_VERSION,
      cpu::open,
      [](gd_device* device) { delete device; },
      [](gd_device* device) { return device ? device->error.c_str() : "out of memory"; },
      cpu::alloc,
      cpu::release,
      cpu::upload,
      cpu::download,
      [](gd_device*) { return 0; },
      cpu::no_graphs,
      [](gd_device* device, int32_t, const int32_t*) { return cpu::no_graphs(device); },
      [](gd_device* device, gd_graph**) { return cpu::no_graphs(device); },
      [](gd_device* device, gd_graph*) { return cpu::no_graphs(device); },
      [](gd_device*, gd_graph*) {},
      [](gd_device*, const char*) {},
      [](gd_device*) {},
      GD_OPERATORS(GD_ENTRY)};
#undef GD_ENTRY
  return &table;
}
