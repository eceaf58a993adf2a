// The C ABI of the two optional libraries that join processes: libgodali_mpi.so and libgodali_nccl.so.
//
// Each is one table, and serves one group a process. A call returns NULL, or a message that lasts until the
// next call. Unless it says otherwise, every rank must make it, and all in the same order.
#ifndef GODALI_RANKS_H_
#define GODALI_RANKS_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define GD_RANKS_VERSION 1
#define GD_NCCL_ID_BYTES 128

typedef struct gd_place {
  int32_t rank, size;
  int32_t local_rank, local_size;  // on this machine
  int32_t sharers;                 // ranks, this one included, that may run on one of its cores
} gd_place;

// All calls come from one thread, and their memory is the host's.
typedef struct gd_mpi {
  int32_t version;
  const char* (*join)(gd_place*);
  // Replaces *value by the ranks' largest. It sleeps through a long wait, and fails after `patience` seconds
  // unless that is 0. After a failure only `abort` may be called.
  const char* (*max)(int32_t* value, double patience);
  const char* (*broadcast)(void* data, int64_t bytes, int32_t from);
  // In place. Every rank gets the same bits.
  const char* (*sum)(float* values, int64_t count);
  void (*leave)(void);
  // Called by one rank alone, this ends all of them, itself included.
  void (*abort)(int32_t status);
} gd_mpi;

// All calls come from the card's thread, and never while a graph is being recorded: NCCL needs the ranks
// to record and replay a sum together, and their batches differ in shape.
typedef struct gd_nccl {
  int32_t version;
  // One rank alone makes the id, and hands it to the others.
  const char* (*new_id)(char id[GD_NCCL_ID_BYTES]);
  // `stream` is what gd_cuda_stream gives for that card. Call `leave` even if this fails.
  const char* (*join)(const char id[GD_NCCL_ID_BYTES], int32_t rank, int32_t size, int32_t ordinal,
                      void* stream);
  // Sums floats in place, after the work that the stream has so far and beside what it gets next.
  const char* (*start_sum)(uintptr_t values, int64_t count);
  // Makes the stream's later work wait for the sums. The host does not wait.
  const char* (*await_sums)(void);
  // Gives up any sum that is not done. A second call does nothing.
  void (*leave)(void);
} gd_nccl;

__attribute__((visibility("default"))) const gd_mpi* gd_mpi_table(void);
__attribute__((visibility("default"))) const gd_nccl* gd_nccl_table(void);

// In libgodali_cuda.so: the cudaStream_t that orders all of an open card's work.
struct gd_device;
__attribute__((visibility("default"))) void* gd_cuda_stream(struct gd_device*);

#ifdef __cplusplus
}
#endif
#endif  // GODALI_RANKS_H_
