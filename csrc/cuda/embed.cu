// Token embeddings.
#include "common/random.h"
#include "cuda/groups.cuh"

namespace godali::cuda {
namespace {

constexpr char kBadId[] = "a token id is outside the vocabulary";

__global__ void forward_kernel(gd_embed_forward_args a, Fault bad_id, Fault bad_position) {
  for_runs<4>(a.x, [&](int64_t i, int64_t j, int left) {
    const gd_token token = record<gd_token>(a.tokens, i);
    if (!within(token.id, a.table.rows)) return bad_id.raise();
    if (!within(token.position, a.positions.rows)) return bad_position.raise();
    const Run<4> word = load<4>(row(a.table, token.id) + j);
    Run<4> x = load<4>(row(a.positions, token.position) + j);
    const DropoutRow keep(a.dropout, i);
#pragma unroll
    for (int e = 0; e < 4; e++) x[e] = keep(j + e) * (a.scale * word[e] + x[e]);
    store(row(a.x, i) + j, x, left);
  });
}

__global__ void link_kernel(gd_matrix tokens, Groups by_id, Fault bad_id) {
  const int i = blockIdx.x * kThreads + threadIdx.x;
  if (i >= tokens.rows) return;
  const int id = record<gd_token>(tokens, i).id;
  if (!within(id, by_id.targets)) return bad_id.raise();
  by_id.link(id, i);
}

__global__ void __launch_bounds__(kThreads, 4) backward_kernel(gd_embed_backward_args a, Groups by_id) {
  const int d = a.dx.cols;
  by_id.each([&](const Group& group) {
    for_row_runs(d, [&](int j) {
      const Run<4> sum = sum_terms(group.size, [&](int k) {
        Run<4> dx = load<4>(row(a.dx, group.sources[k]) + j);
        const DropoutRow keep(a.dropout, group.sources[k]);
#pragma unroll
        for (int e = 0; e < 4; e++) dx[e] *= keep(j + e);
        return dx;
      });
      float* to = row(a.d_table, group.target) + j;
      Run<4> x = load<4>(to);
#pragma unroll
      for (int e = 0; e < 4; e++) x[e] += a.scale * sum[e];
      store(to, x, d - j);
    });
  });
}

}  // namespace

void embed_forward(gd_device& device, const gd_embed_forward_args& a) {
  launch(device, forward_kernel, runs_grid<4>(a.x), a, fault(device, kBadId),
         fault(device, "a position is outside the table"));
}

void embed_backward(gd_device& device, const gd_embed_backward_args& a) {
  const int64_t m = a.tokens.rows;
  const Groups by_id = in_scratch(device, [&](Layout& layout) { return Groups(layout, a.d_table.rows, m); });
  by_id.clear(device);
  launch(device, link_kernel, {dim3(ceil_div(m, kThreads)), dim3(kThreads)}, a.tokens, by_id,
         fault(device, kBadId));
  by_id.sort(device);
  launch(device, backward_kernel, by_id.grid(a.dx.cols), a, by_id);
}

}  // namespace godali::cuda
