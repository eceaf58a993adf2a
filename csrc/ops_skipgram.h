// Operators that train word vectors.
#ifndef GODALI_OPS_SKIPGRAM_H_
#define GODALI_OPS_SKIPGRAM_H_

#include "matrix.h"

#define GD_SKIPGRAM_OPERATORS(X)

#endif  // GODALI_OPS_SKIPGRAM_H_
