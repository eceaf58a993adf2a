// Operators that map and search word vectors.
#ifndef GODALI_OPS_LEXICON_H_
#define GODALI_OPS_LEXICON_H_

#include "matrix.h"

#define GD_LEXICON_OPERATORS(X) X(unit_rows) X(svd) X(neighbours)

// x[i] += shift. Each row that is not then 0 is scaled, in fp64, to length 1.
typedef struct gd_unit_rows_args {
  gd_matrix x;      // m x d, F32
  gd_matrix shift;  // optional, 1 x d, F32
} gd_unit_rows_args;

// a = u diag(values) vt, worked out in fp64. The values fall and are not negative. u and vt are orthogonal
// whatever the rank of a, which must be finite.
typedef struct gd_svd_args {
  gd_matrix a;       // n x n, F32
  gd_matrix u, vt;   // n x n, F32
  gd_matrix values;  // 1 x n, F32
} gd_svd_args;

// A block of vectors, and for each the best matches that it has met so far. A list is ordered by falling
// score, then by rising id. An unused place has the score -infinity.
typedef struct gd_neighbour_block {
  gd_matrix vectors;  // rows x d, F32, none longer than 1.001
  gd_matrix penalty;  // optional, 1 x rows, F32: taken off a vector's score in the other block's lists
  gd_matrix scores;   // optional, rows x k, F32, k at least 1
  gd_matrix ids;      // with scores, rows x k, I32
  int32_t first_id;   // of row 0
} gd_neighbour_block;

// Merges every vector of y into the lists of x, with the score x[i] . y[j] - y.penalty[j], and likewise
// every vector of x into the lists of y.
//
// A back end screens all pairs in low precision, with a bound on the error. Those that could enter a list are
// multiplied again, in fp32 and in an order that depends on d alone. So equal vectors tie exactly, and the
// lists depend neither on the screen nor on how the vectors are cut into blocks.
typedef struct gd_neighbours_args {
  gd_neighbour_block x, y;  // d is 1 to 65,536, and a penalty is at most 4 in size
} gd_neighbours_args;

#endif  // GODALI_OPS_LEXICON_H_
