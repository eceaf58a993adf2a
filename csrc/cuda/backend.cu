// The CUDA back end's table: opening a card, errors and profiler ranges.
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

#include "cuda/device.cuh"
#include "ranks/ranks.h"

namespace godali::cuda {

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that no library takes this error for its own
  throw std::runtime_error(std::string(cudaGetErrorString(status)) + " (" + cudaGetErrorName(status) + ")");
}

Stream new_stream() {
  cudaStream_t stream;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return Stream(stream);
}

Event new_event() {
  cudaEvent_t event;
  check(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return Event(event);
}

namespace {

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

// For the calls that a graph cannot hold.
template <class F>
int unrecorded(gd_device* device, const F& f) {
  return guarded(device, [&] {
    require(!device->recording, "not allowed while a graph is being recorded");
    f();
  });
}

template <class Args>
int call(gd_device* device, const char* name, void (*operation)(gd_device&, const Args&), const Args* args) {
  device->operation = name;
  nvtxRangePushA(name);
  const int status = guarded(device, [&] { operation(*device, *args); });
  nvtxRangePop();
  return status;
}

std::string version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

void find_cards(gd_device_info& info) {
  int driver = 0;
  check(cudaDriverGetVersion(&driver));
  require(driver > 0, "no NVIDIA driver was found");
  snprintf(info.driver, sizeof info.driver, "%s", version_text(driver).c_str());
  if (driver / 1000 < CUDART_VERSION / 1000) {
    throw std::runtime_error("the NVIDIA driver runs CUDA up to " + version_text(driver) +
                             ", but this library was built with CUDA " + version_text(CUDART_VERSION) +
                             ": update the driver, or rebuild with an older toolkit");
  }
  int cards = 0;
  const cudaError_t status = cudaGetDeviceCount(&cards);
  if (status != cudaErrorNoDevice) check(status);
  info.cards = cards;
  require(cards > 0, "no NVIDIA card was found (CUDA_VISIBLE_DEVICES may hide it)");
}

// Returns the major number of the card's compute capability.
int describe_card(int ordinal, gd_device_info& info) {
  if (ordinal < 0 || ordinal >= info.cards) {
    throw std::runtime_error("there is no card " + std::to_string(ordinal) + ": the last is " +
                             std::to_string(info.cards - 1));
  }
  cudaDeviceProp card;
  check(cudaGetDeviceProperties(&card, ordinal));
  snprintf(info.name, sizeof info.name, "%.127s", card.name);
  char* end = info.uuid + sprintf(info.uuid, "GPU");
  for (int i = 0; i < 16; i++) {
    const bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
    end += sprintf(end, "%s%02x", dash ? "-" : "", static_cast<unsigned char>(card.uuid.bytes[i]));
  }
  if (card.major < 8) {
    throw std::runtime_error(std::string(info.name) + " has compute capability " +
                             std::to_string(card.major) + "." + std::to_string(card.minor) +
                             ", but 8.0 or later is needed");
  }
  return card.major;
}

int open(int32_t ordinal, int32_t, gd_device** out, gd_device_info* info) {
  gd_device* device = *out = new (std::nothrow) gd_device;
  if (!device) return 1;
  return guarded(device, [&] {
    snprintf(info->build, sizeof info->build, "CUDA %s, C++ %s", version_text(CUDART_VERSION).c_str(),
             __VERSION__);
    find_cards(*info);
    const int capability = describe_card(ordinal, *info);
    check(cudaSetDevice(ordinal));
    for (Lane& lane : device->lanes) lane.stream = new_stream();
    device->faults.open();
    open_uploads(*device);
    open_products(*device, capability, *info);
    size_t free_bytes, all_bytes;
    check(cudaMemGetInfo(&free_bytes, &all_bytes));
    info->memory = all_bytes;
    info->free_memory = free_bytes;
    // Large products beat cached ones.
    info->tile_bytes = device->tile_bytes = std::min<int64_t>(all_bytes / 32, 1 << 30);
    info->graphs = 1;
  });
}

void close(gd_device* device) {
  if (device && device->recording) guarded(device, [&] { end_graph(*device, nullptr); });
  if (device && device->stream()) cudaStreamSynchronize(device->stream());
  delete device;
}

}  // namespace
}  // namespace godali::cuda

void* gd_cuda_stream(gd_device* device) { return device->stream(); }

const gd_backend* gd_cuda_backend() {
  namespace cuda = godali::cuda;
#define GD_ENTRY(name) \
  [](gd_device* device, const gd_##name##_args* args) { return cuda::call(device, #name, cuda::name, args); },
  static const gd_backend table = {
      GD_ABI_VERSION,
      cuda::open,
      cuda::close,
      [](gd_device* device) { return device ? device->error.c_str() : "out of memory"; },
      [](gd_device* device, int64_t bytes, uintptr_t* address) {
        return cuda::unrecorded(device, [&] { *address = cuda::allocate(*device, bytes); });
      },
      [](gd_device* device, uintptr_t address, int64_t) {
        return cuda::unrecorded(device, [&] { cuda::release(*device, address); });
      },
      [](gd_device* device, const gd_matrix* m, const void* host) {
        return cuda::unrecorded(device, [&] { cuda::upload(*device, *m, host); });
      },
      [](gd_device* device, const gd_matrix* m, void* host) {
        return cuda::unrecorded(device, [&] { cuda::download(*device, *m, host); });
      },
      [](gd_device* device) { return cuda::unrecorded(device, [&] { cuda::wait(*device); }); },
      [](gd_device* device) { return cuda::unrecorded(device, [&] { cuda::begin_graph(*device); }); },
      [](gd_device* device, int32_t lane, const int32_t* waits) {
        return cuda::guarded(device, [&] { cuda::choose_lane(*device, lane, waits); });
      },
      [](gd_device* device, gd_graph** graph) {
        return cuda::guarded(device, [&] { cuda::end_graph(*device, graph); });
      },
      [](gd_device* device, gd_graph* graph) {
        return cuda::unrecorded(device, [&] { cuda::run_graph(*device, graph); });
      },
      [](gd_device* device, gd_graph* graph) { cuda::release_graph(*device, graph); },
      [](gd_device*, const char* name) { nvtxRangePushA(name); },
      [](gd_device*) { nvtxRangePop(); },
      GD_OPERATORS(GD_ENTRY)};
#undef GD_ENTRY
  return &table;
}
