// Operators of recurrent models. The products round them are matmul's.
#ifndef GODALI_OPS_RECURRENT_H_
#define GODALI_OPS_RECURRENT_H_

#include "ops_model.h"

#define GD_RECURRENT_OPERATORS(X) \
  X(reorder)                      \
  X(lstm_forward)                 \
  X(lstm_backward)                \
  X(additive_forward)             \
  X(additive_backward)

// to[i] = from[rows[0][i]], or 0 where that index is -1.
typedef struct gd_reorder_args {
  gd_matrix rows;  // 1 x m, I32
  gd_matrix from;  // n x d, T
  gd_matrix to;    // m x d, T; does not overlap from
} gd_reorder_args;

// With a row of gates as the four blocks i, f, g, o: cell = sigmoid(f) past + sigmoid(i) tanh(g);
// hidden = sigmoid(o) tanh(cell); output = dropout(hidden). d is a multiple of 8.
typedef struct gd_lstm_forward_args {
  gd_matrix gates;           // m x 4d, F32
  gd_matrix past;            // optional, m x d, F32: the cell of the step before; 0 if absent
  gd_matrix cell;            // m x d, F32
  gd_matrix hidden, output;  // m x d, T
  gd_dropout dropout;
} gd_lstm_forward_args;

// Sets d_gates, and turns d_cell from the gradient by cell into that by past.
typedef struct gd_lstm_backward_args {
  gd_lstm_forward_args forward;  // as it ran; hidden and output are not read
  gd_matrix d_output;            // m x d, T
  gd_matrix d_hidden, d_cell;    // m x d, F32
  gd_matrix d_gates;             // m x 4d, T
} gd_lstm_backward_args;

enum { GD_MOST_ADDITIVE_KEYS = 1024 };

// The attention of Bahdanau et al. For each query i of a span, weights[i][j] is the softmax over the span's
// keys j, counted from 0, of score . tanh(q[i] + k[j]), and out[i] = sum of weights[i][j] v[j], which is 0
// without keys. Rows in no span are left alone, as are the weights past a span's keys.
typedef struct gd_additive_forward_args {
  gd_matrix spans;
  gd_matrix q;        // m x a, T
  gd_matrix k;        // n x a, T
  gd_matrix score;    // 1 x a, F32
  gd_matrix v;        // n x d, T
  gd_matrix out;      // m x d, T
  gd_matrix weights;  // m x longest, F32; longest is at most GD_MOST_ADDITIVE_KEYS
} gd_additive_forward_args;

// Overwrites the spans' rows of dq. The other gradients gather over a sentence's steps, and are added to.
typedef struct gd_additive_backward_args {
  gd_additive_forward_args forward;  // as it ran
  gd_matrix d_out;                   // m x d, T
  gd_matrix dq;                      // m x a, T
  gd_matrix dk;                      // n x a, F32
  gd_matrix dv;                      // n x d, F32
  gd_matrix d_score;                 // spans x a, F32: each span's share
} gd_additive_backward_args;

#endif  // GODALI_OPS_RECURRENT_H_
