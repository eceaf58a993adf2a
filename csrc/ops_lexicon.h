// Operators that map and search word vectors.
#ifndef GODALI_OPS_LEXICON_H_
#define GODALI_OPS_LEXICON_H_

#include "matrix.h"

#define GD_LEXICON_OPERATORS(X)

#endif  // GODALI_OPS_LEXICON_H_
