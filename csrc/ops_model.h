// Operators of translation models. Sentences are packed end to end, a row a token.
#ifndef GODALI_OPS_MODEL_H_
#define GODALI_OPS_MODEL_H_

#include "matrix.h"

#define GD_MODEL_OPERATORS(X) \
  X(embed_forward)            \
  X(embed_backward)           \
  X(norm_forward)             \
  X(norm_backward)            \
  X(attention_forward)        \
  X(attention_backward)       \
  X(cached_attention)         \
  X(cross_entropy)            \
  X(mix_softmax)              \
  X(top_k)

// A row of a `tokens` matrix (m x 4, I32).
typedef struct gd_token {
  int32_t id;
  int32_t position;  // in its sentence, from 0
  uint32_t key;      // a hash of seed, step, sentence and position, for dropout
  int32_t label;     // the id to predict, or -1
} gd_token;

// A row of a `spans` matrix (sentences x 4, I32): the rows of one sentence's queries, and of its keys and
// values. Either count may be 0. No two spans share a row.
typedef struct gd_span {
  int32_t query_start, queries, key_start, keys;
} gd_span;

// Multiplies element [i][j] by the factor that common/random.h gives for (tokens[i].key, site, j).
typedef struct gd_dropout {
  gd_matrix tokens;  // may be absent at rate 0
  float rate;        // 0 <= rate < 1
  uint32_t site;     // tells the model's dropouts apart
} gd_dropout;

// x[i] = dropout(scale table[tokens[i].id] + positions[tokens[i].position]).
typedef struct gd_embed_forward_args {
  gd_matrix tokens;
  gd_matrix table;      // vocabulary x d, F32
  gd_matrix positions;  // longest sentence x d, F32
  gd_matrix x;          // m x d, F32
  gd_dropout dropout;
  float scale;
} gd_embed_forward_args;

// d_table[tokens[i].id] += scale dropout(dx[i]).
typedef struct gd_embed_backward_args {
  gd_matrix tokens;
  gd_matrix dx;       // m x d, F32
  gd_matrix d_table;  // vocabulary x d, F32
  gd_dropout dropout;
  float scale;
} gd_embed_backward_args;

// sum = x + dropout(branch), or just x without a branch; then, by rows,
// y = gain (sum - mean) / sqrt(variance + epsilon) + shift.
typedef struct gd_norm_forward_args {
  gd_matrix x;            // m x d, F32
  gd_matrix branch;       // optional, m x d, T
  gd_matrix sum;          // m x d, F32, present exactly when branch is; may be x itself
  gd_matrix gain, shift;  // 1 x d, F32
  gd_matrix y;            // m x d, T
  gd_matrix residual;     // optional, m x d, F32: y before rounding, for a post-norm model; may be x or sum
  gd_matrix stats;        // optional, m x 2, F32: mean, 1 / sqrt(variance + epsilon)
  gd_dropout dropout;
  float epsilon;
} gd_norm_forward_args;

// dx = (accumulate ? dx : 0) + the gradient of y by sum; d_branch = dropout(dx).
typedef struct gd_norm_backward_args {
  gd_matrix sum, gain, stats;  // of the forward pass; sum is its x where it had no branch
  gd_matrix dy;                // m x d, T
  gd_matrix d_residual;        // optional, m x d, F32: counts as added to dy; may be dx
  gd_matrix dx;                // m x d, F32
  gd_matrix d_branch;          // optional, m x d, T
  gd_matrix d_gain, d_shift;   // 1 x d, F32, added to
  gd_dropout dropout;
  int32_t accumulate;
} gd_norm_backward_args;

// For each span and head, out = softmax(q k' / sqrt(d / heads)) v. With `causal`, a span's query i sees
// its keys 0..i. A span without keys gives 0 in out and lse. Rows in no span are left alone.
// A head's width, d / heads, is a multiple of 8 and at most 128.
typedef struct gd_attention_forward_args {
  gd_matrix spans;
  gd_matrix q, out;  // m x d, T
  gd_matrix k, v;    // n x d, T
  gd_matrix lse;     // optional, m x heads, F32: the log of each softmax's denominator
  int32_t heads, causal;
  int32_t longest;  // no span has more queries or keys
} gd_attention_forward_args;

// Overwrites the spans' rows of dq, dk and dv with the gradients of out.
typedef struct gd_attention_backward_args {
  gd_attention_forward_args forward;  // as it ran, with lse
  gd_matrix d_out, dq;                // m x d, T
  gd_matrix dk, dv;                   // n x d, T
} gd_attention_backward_args;

// One step of causal self-attention for m hypotheses. With t = tokens[i].position, row i stores k[i] and
// v[i] side by side in cache[history[i][t]], a slot that no other row names, and attends to the slots
// history[i][0..t]. Hypotheses share the slots of a common past, so beam search never moves the cache.
typedef struct gd_cached_attention_args {
  gd_matrix tokens;
  gd_matrix history;       // m x longest, I32
  gd_matrix q, k, v, out;  // m x d, T
  gd_matrix cache;         // slots x 2d, T
  int32_t heads;
} gd_cached_attention_args;

// With p = softmax(logits[i]) and y = tokens[i].label: losses[i][1] = -log p[y], and
// losses[i][0] = (1 - smoothing) losses[i][1] + smoothing mean(-log p). Given a weight, logits[i] becomes
// weight times the gradient of losses[i][0]. A row without a label has loss and gradient 0.
typedef struct gd_cross_entropy_args {
  gd_matrix tokens;
  gd_matrix logits;  // m x vocabulary, T
  gd_matrix losses;  // m x 2, F32
  gd_matrix weight;  // optional, 1 x 1, F32
  float smoothing;
} gd_cross_entropy_args;

// By rows, mixed = log((1 - share) softmax(mixed) + share softmax(logits) + 1e-37).
typedef struct gd_mix_softmax_args {
  gd_matrix mixed, logits;  // m x vocabulary, F32
  float share;              // 0 to 1
} gd_mix_softmax_args;

// The k largest entries of each row of log softmax(logits), best first; the lower id wins a tie.
// The ids are valid columns whatever the logits hold. answers[i][j] is that row's entry asked[i][j],
// or -infinity if there is no such column.
typedef struct gd_top_k_args {
  gd_matrix logits;   // m x vocabulary, F32
  gd_matrix ids;      // m x k, I32, 1 <= k <= vocabulary
  gd_matrix scores;   // m x k, F32
  gd_matrix asked;    // optional, m x w, I32
  gd_matrix answers;  // m x w, F32, present exactly when asked is
} gd_top_k_args;

#endif  // GODALI_OPS_MODEL_H_
