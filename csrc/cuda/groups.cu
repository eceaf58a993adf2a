// Sorts links into groups. Only the device knows how many there are, so the grids are sized for the most.
#include "cuda/groups.cuh"

namespace godali::cuda {
namespace {

constexpr int kMostGroupBlocks = 4096;

template <class F>
__device__ __forceinline__ void for_items(int count, F f) {
  for (int i = blockIdx.x * kThreads + threadIdx.x; i < count; i += gridDim.x * kThreads) f(i);
}

Grid items_grid(int most) { return {dim3(std::min<int64_t>(ceil_div(most, kThreads), 512)), dim3(kThreads)}; }

__global__ void place_kernel(Groups g) {
  for_items(g.counts->groups, [&](int i) {
    const int target = g.used[i];
    g.starts[target] = atomicAdd(&g.counts->placed, g.sizes[target]);
  });
}

__global__ void gather_kernel(Groups g) {
  for_items(lesser(g.counts->links, g.capacity), [&](int i) {
    const Groups::Link link = g.links[i];
    g.gathered[g.starts[link.target] + link.place] = link.source;
  });
}

// Each link counts those of its group that come before it. That is quadratic in a group's size, but spread
// over as many threads, so it takes less time than the group's sum.
__global__ void sort_kernel(Groups g) {
  for_items(lesser(g.counts->links, g.capacity), [&](int i) {
    const Groups::Link link = g.links[i];
    const int start = g.starts[link.target], size = g.sizes[link.target];
    int before = 0;
    for (int k = 0; k < size; k++) before += g.gathered[start + k] < link.source + (k < link.place);
    g.sorted[start + before] = link.source;
  });
}

}  // namespace

Groups::Groups(Layout& layout, int64_t targets, int64_t capacity) : targets(targets), capacity(capacity) {
  require(std::max(targets, capacity) < INT32_MAX / 2, "the batch or its table is too large");
  counts = layout.array<Counts>(1);
  sizes = layout.array<int>(targets);
  starts = layout.array<int>(targets);
  used = layout.array<int>(std::min(targets, capacity));
  links = layout.array<Link>(capacity);
  gathered = layout.array<int>(capacity);
  sorted = layout.array<int>(capacity);
}

void Groups::clear(gd_device& device) const {
  const size_t bytes = reinterpret_cast<char*>(starts) - reinterpret_cast<char*>(counts);
  check(cudaMemsetAsync(counts, 0, bytes, device.stream()));
}

void Groups::sort(gd_device& device) const {
  launch(device, place_kernel, items_grid(std::min(targets, capacity)), *this);
  launch(device, gather_kernel, items_grid(capacity), *this);
  launch(device, sort_kernel, items_grid(capacity), *this);
}

Grid Groups::grid(int64_t d, size_t shared_bytes) const {
  return {dim3(std::min({targets, capacity, kMostGroupBlocks})), row_threads(d), shared_bytes};
}

}  // namespace godali::cuda
