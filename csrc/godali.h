// The C ABI of the kernel library: one versioned table that every back end fills.
//
// A device is used from one thread. Calls may finish later than they return, but always in order;
// `download` and `sync` wait. A call returns 0, or 1 with a message that `error` gives. No call
// exits, calls back or keeps a pointer to its arguments.
//
// The caller has checked shapes and types. Whatever changes between the steps of a loop is passed in a
// matrix and never by value, so that a back end may record a step and replay it.
#ifndef GODALI_H_
#define GODALI_H_

#include "matrix.h"
#include "ops_algebra.h"
#include "ops_lexicon.h"
#include "ops_model.h"
#include "ops_optimiser.h"
#include "ops_skipgram.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GD_ABI_VERSION 1

// Operator `name` takes a `gd_name_args`, whose comment defines it.
#define GD_OPERATORS(X)     \
  GD_ALGEBRA_OPERATORS(X)   \
  GD_MODEL_OPERATORS(X)     \
  GD_OPTIMISER_OPERATORS(X) \
  GD_SKIPGRAM_OPERATORS(X)  \
  GD_LEXICON_OPERATORS(X)

typedef struct gd_device gd_device;

typedef struct gd_device_info {
  char name[128];       // the processor or card
  char library[128];    // the vendor library and its version
  char products[32];    // how bf16 matrices are multiplied; empty if they cannot be
  int32_t prefer_bf16;  // whether that is faster than fp32
  int64_t memory;       // bytes
  int64_t tile_bytes;   // a good size for an intermediate that is made, used and dropped
} gd_device_info;

typedef struct gd_backend {
  int32_t abi_version;
  // Sets *device even when it fails, if it can, so that the message can be read; close it either way.
  int (*open)(int32_t ordinal, int32_t threads, gd_device** device, gd_device_info* info);
  void (*close)(gd_device*);
  const char* (*error)(gd_device*);
  // Zeroed memory, aligned to 256 bytes.
  int (*alloc)(gd_device*, int64_t bytes, uintptr_t* address);
  int (*release)(gd_device*, uintptr_t address, int64_t bytes);
  // `host` holds the rows end to end, without padding, and is free for reuse on return.
  int (*upload)(gd_device*, const gd_matrix*, const void* host);
  int (*download)(gd_device*, const gd_matrix*, void* host);
  int (*sync)(gd_device*);
#define GD_ENTRY(name) int (*name)(gd_device*, const gd_##name##_args*);
  GD_OPERATORS(GD_ENTRY)
#undef GD_ENTRY
} gd_backend;

const gd_backend* gd_cpu_backend(void);

#ifdef __cplusplus
}
#endif
#endif  // GODALI_H_
