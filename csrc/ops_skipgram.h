// Operators that train word vectors: skip-gram with negative sampling, over words made of character n-grams.
#ifndef GODALI_OPS_SKIPGRAM_H_
#define GODALI_OPS_SKIPGRAM_H_

#include "matrix.h"

#define GD_SKIPGRAM_OPERATORS(X) X(word_vectors) X(skipgram)

enum {
  GD_SKIPGRAM_LANES = 16,  // d is a multiple of this; columns that start at 0 stay so
  GD_SKIPGRAM_GROUP = 16   // consecutive centres that share their negatives
};

// v words, each made of one or more of r rows. Over starts[w] <= p < starts[w + 1], word w has the distinct
// rows pieces[p], and h(w) = sum(shares[p] inputs[pieces[p]]).
typedef struct gd_subwords {
  gd_matrix inputs;  // r x d, F32
  gd_matrix shares;  // 1 x starts[v], F32
  gd_matrix starts;  // 1 x (v + 1), I32
  gd_matrix pieces;  // 1 x starts[v], I32
} gd_subwords;

// vectors[w] = h(w).
typedef struct gd_word_vectors_args {
  gd_subwords words;
  gd_matrix vectors;  // v x d, F32
} gd_word_vectors_args;

// A row of `centres`: one word of running text. Its contexts are the words of the `before` rows above it
// and the `after` rows below it, at most `window` each, none of them spare or outside the matrix.
typedef struct gd_centre {
  int32_t word;  // -1 in a spare row, which has no contexts
  int32_t before, after;
} gd_centre;

// One step on a batch. Centre i has h = h(word), m contexts c, and as negatives the words x of row
// i / GD_SKIPGRAM_GROUP of `negatives`. Its loss is
//   -sum(log sigmoid(h . outputs[c])) - m negative_weight sum(log sigmoid(-h . outputs[x])).
//
// All gradients are taken before any row moves. For a row of `outputs`, g is the gradient of the batch's
// loss. For a row of `inputs`, g is the sum of the gradients by h(w), undivided, of the words w that have
// it. Terms are added in an order that the operands alone decide. Then, with the row's entry of `squares`,
//   square += g . g;  row -= rate g / sqrt(1 + damping square),
// so however often a batch holds a word or n-gram, its row moves by less than rate / sqrt(damping).
typedef struct gd_skipgram_args {
  gd_subwords words;
  gd_matrix outputs;    // v x d, F32
  gd_matrix squares;    // 1 x (r + v), F32: of the inputs, then of the outputs
  gd_matrix centres;    // n x 3, I32
  gd_matrix negatives;  // ceil(n / GD_SKIPGRAM_GROUP) x k, I32
  gd_matrix rate;       // 1 x 1, F32
  int32_t window;
  float negative_weight, damping;
} gd_skipgram_args;

#endif  // GODALI_OPS_SKIPGRAM_H_
