// The C ABI of the kernel library: one versioned table that every back end fills.
//
// A device is used from one thread. Calls may finish later than they return, but always in order;
// `download` and `sync` wait. A call returns 0, or 1 with a message that `error` gives. No call
// exits, calls back or keeps a pointer to its arguments.
//
// The caller has checked shapes and types. Whatever changes between the steps of a loop is passed in a
// matrix and never by value, so that a back end may record a step and replay it.
//
// An id, position, label, slot or span that is out of range is never followed. It is reported by the
// operator's own call or, at the latest, by the next call that waits, whose message then starts with the
// operator's name. That operator's outputs are undefined, and the device stays usable.
#ifndef GODALI_H_
#define GODALI_H_

#include "matrix.h"
#include "ops_activation.h"
#include "ops_algebra.h"
#include "ops_lexicon.h"
#include "ops_model.h"
#include "ops_optimiser.h"
#include "ops_recurrent.h"
#include "ops_skipgram.h"

#ifdef __cplusplus
extern "C" {
#endif

#define GD_ABI_VERSION 4

enum { GD_LANES = 8 };  // of a graph

// Operator `name` takes a `gd_name_args`, whose comment defines it.
#define GD_OPERATORS(X)      \
  GD_ALGEBRA_OPERATORS(X)    \
  GD_MODEL_OPERATORS(X)      \
  GD_ACTIVATION_OPERATORS(X) \
  GD_RECURRENT_OPERATORS(X)  \
  GD_OPTIMISER_OPERATORS(X)  \
  GD_SKIPGRAM_OPERATORS(X)   \
  GD_LEXICON_OPERATORS(X)

typedef struct gd_device gd_device;
typedef struct gd_graph gd_graph;

typedef struct gd_device_info {
  char name[128];       // the processor or card
  char library[128];    // the vendor library and its version
  char products[32];    // how bf16 matrices are multiplied; empty if they cannot be
  int32_t prefer_bf16;  // whether that is faster than fp32
  int64_t memory;       // bytes
  int64_t tile_bytes;   // a good size for an intermediate that is made, used and dropped
  int64_t free_memory;  // bytes left for `alloc` once the device is open
  int32_t graphs;       // whether operators can be recorded
  int32_t cards;        // how many this process can see; 0 on the CPU. Set even when `open` fails
  char uuid[48];        // of the card, as NVML spells it: "GPU-" and 8-4-4-4-12 digits; empty on the CPU
  char driver[32];      // the newest CUDA that the driver runs, as "13.0"; empty without one and on the CPU
  char build[64];       // the compiler that built this back end
} gd_device_info;

typedef struct gd_backend {
  int32_t abi_version;
  // Sets *device even when it fails, if it can, so that the message can be read; close it either way.
  // `info` starts zeroed.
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
  // Operators called between these two are recorded, not run. No other call but choose_lane and the ranges
  // may come between them, nor may svd. end_graph always ends the recording, and must be called even if an
  // operator failed; given NULL, it discards what was recorded. begin_graph fails unless info.graphs is set.
  int (*begin_graph)(gd_device*);
  // Comes before each operator that is recorded. That runs after the earlier ones of its lane, and after the
  // first waits[l] of each lane l. It may run beside any other.
  int (*choose_lane)(gd_device*, int32_t lane, const int32_t* waits);
  int (*end_graph)(gd_device*, gd_graph** graph);
  // Runs the operators with the arguments that they were given. Their matrices must still be allocated.
  int (*run_graph)(gd_device*, gd_graph*);
  // May be called while the graph runs. Release every graph before `close`.
  void (*release_graph)(gd_device*, gd_graph*);
  // Names, for a profiler, the calls up to the matching pop_range. Ranges nest.
  void (*push_range)(gd_device*, const char* name);
  void (*pop_range)(gd_device*);
#define GD_ENTRY(name) int (*name)(gd_device*, const gd_##name##_args*);
  GD_OPERATORS(GD_ENTRY)
#undef GD_ENTRY
} gd_backend;

const gd_backend* gd_cpu_backend(void);
// The one symbol of libgodali_cuda.so.
__attribute__((visibility("default"))) const gd_backend* gd_cuda_backend(void);

#ifdef __cplusplus
}
#endif
#endif  // GODALI_H_
