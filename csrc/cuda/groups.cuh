// Sums that are scattered over the rows of a table, without atomic additions of floats.
//
// A kernel links each term, its source, to the row that it belongs to, its target. Integer atomics gather the
// links of a target, in any order. They are then sorted by source, so every sum is taken in a fixed one.
#ifndef GODALI_CUDA_GROUPS_CUH_
#define GODALI_CUDA_GROUPS_CUH_

#include "cuda/kernel.cuh"

namespace godali::cuda {

// The sources of one target, rising.
struct Group {
  int target, size;
  const int* sources;
};

struct Groups {
  struct Counts {
    int links, groups, placed;
  };
  struct Link {
    int target, source, place;  // place: among the target's links, as they came
  };

  // Working memory for that many links, to targets below `targets`.
  Groups(Layout&, int64_t targets, int64_t capacity);
  // Comes before the kernel that links.
  void clear(gd_device&) const;
  // Comes between that kernel and those that call `each`.
  void sort(gd_device&) const;
  // A grid for `each`, with threads for rows of d floats.
  Grid grid(int64_t d, size_t shared_bytes = 0) const;

  // Returns false if there is no room.
  __device__ bool link(int target, int source) const {
    const int at = atomicAdd(&counts->links, 1);
    if (!within(at, capacity)) return false;
    const int place = atomicAdd(&sizes[target], 1);
    links[at] = {target, source, place};
    if (place == 0) used[atomicAdd(&counts->groups, 1)] = target;
    return true;
  }

  // Shares the groups among the blocks, and calls f(group) for each of this block's.
  template <class F>
  __device__ __forceinline__ void each(F f) const {
    for (int g = blockIdx.x, groups = counts->groups; g < groups; g += gridDim.x) {
      const int target = used[g];
      f(Group{target, sizes[target], sorted + starts[target]});
    }
  }

  int targets, capacity;
  Counts* counts;
  int *sizes, *starts;  // by target
  int* used;            // the targets that have links
  Link* links;
  int *gathered, *sorted;  // sources, group by group
};

// Enough threads for a row of d floats to give each a run.
inline dim3 row_threads(int64_t d) {
  return dim3(std::clamp<int64_t>(round_up(ceil_div(d, 4), kWarp), kWarp, kThreads));
}

// Calls f(column) for the start of each of this thread's runs in a row of d floats.
template <class F>
__device__ __forceinline__ void for_row_runs(int d, F f) {
  for (int j = threadIdx.x * 4; j < d; j += blockDim.x * 4) f(j);
}

// The sum of the runs term(0) to term(count - 1).
template <class F>
__device__ __forceinline__ Run<4> sum_terms(int count, F term) {
  Run<4> sum = {};
#pragma unroll 8
  for (int k = 0; k < count; k++) {
    const Run<4> x = term(k);
#pragma unroll
    for (int e = 0; e < 4; e++) sum[e] += x[e];
  }
  return sum;
}

__device__ __forceinline__ Run<4> scaled(float factor, const float* from) {
  const Run<4> x = load<4>(from);
  return {{factor * x[0], factor * x[1], factor * x[2], factor * x[3]}};
}

}  // namespace godali::cuda
#endif  // GODALI_CUDA_GROUPS_CUH_
