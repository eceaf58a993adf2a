// Token embeddings.
#include "backend.h"
#include "common/random.h"

namespace godali::cpu {
namespace {

void check_ids(const gd_matrix& tokens, const gd_matrix& table) {
  for (int64_t i = 0; i < tokens.rows; i++) {
    const int32_t id = record<gd_token>(tokens, i).id;
    require(id >= 0 && id < table.rows, "a token id is outside the vocabulary");
  }
}

}  // namespace

void embed_forward(gd_device& device, const gd_embed_forward_args& a) {
  check_ids(a.tokens, a.table);
  for (int64_t i = 0; i < a.tokens.rows; i++) {
    const int32_t position = record<gd_token>(a.tokens, i).position;
    require(position >= 0 && position < a.positions.rows, "a position is outside the table");
  }
  parallel_rows(device, a.x, [&](int64_t i, auto) {
    const gd_token token = record<gd_token>(a.tokens, i);
    const float *word = row(a.table, token.id), *position = row(a.positions, token.position), scale = a.scale;
    const DropoutRow keep(a.dropout, i);
    float* x = row(a.x, i);
    for (int j = 0, d = a.x.cols; j < d; j++) x[j] = keep(j) * (scale * word[j] + position[j]);
  });
}

void embed_backward(gd_device& device, const gd_embed_backward_args& a) {
  check_ids(a.tokens, a.d_table);
  // Each task owns some ids, so each row of the table is summed in the order of the tokens.
  const int tasks = device.threads;
  parallel_for(device, tasks, [&](int64_t task, auto) {
    for (int64_t i = 0; i < a.dx.rows; i++) {
      const int32_t id = record<gd_token>(a.tokens, i).id;
      if (id % tasks != task) continue;
      const DropoutRow keep(a.dropout, i);
      const float *dx = row(a.dx, i), scale = a.scale;
      float* sum = row(a.d_table, id);
      for (int j = 0, d = a.dx.cols; j < d; j++) sum[j] += scale * keep(j) * dx[j];
    }
  });
}

}  // namespace godali::cpu
