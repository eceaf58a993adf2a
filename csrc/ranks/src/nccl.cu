// libgodali_nccl.so: sums between cards, on a stream of their own beside the one that computes.
#include <cuda_runtime.h>
#include <nccl.h>

#include <cstring>
#include <string>

#include "ranks/ranks.h"

namespace {

static_assert(sizeof(ncclUniqueId) == GD_NCCL_ID_BYTES);

struct Group {
  ncclComm_t ranks;
  cudaStream_t compute, sums;
  cudaEvent_t computed, summed;
} group;

const char* describe(cudaError_t status) {
  return status == cudaSuccess ? nullptr : cudaGetErrorString(status);
}

const char* describe(ncclResult_t status) {
  static std::string text;
  if (status == ncclSuccess) return nullptr;
  text = std::string(ncclGetErrorString(status)) + ": " + ncclGetLastError(group.ranks);
  return text.c_str();
}

#define TRY(call) \
  if (const char* error = describe(call)) return error

// A wait is for the event's latest record at the time of the call, so one event serves again and again.
const char* follow(cudaStream_t later, cudaStream_t earlier, cudaEvent_t event) {
  TRY(cudaEventRecord(event, earlier));
  return describe(cudaStreamWaitEvent(later, event, 0));
}

const char* new_id(char* id) {
  ncclUniqueId made;
  TRY(ncclGetUniqueId(&made));
  memcpy(id, &made, sizeof made);
  return nullptr;
}

const char* join(const char* id, int32_t rank, int32_t size, int32_t ordinal, void* stream) {
  group.compute = static_cast<cudaStream_t>(stream);
  TRY(cudaSetDevice(ordinal));  // this library's runtime then uses the card's primary context too
  // With priority, a sum's blocks start ahead of the backward pass's queued ones.
  int least, greatest;
  TRY(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  TRY(cudaStreamCreateWithPriority(&group.sums, cudaStreamNonBlocking, greatest));
  TRY(cudaEventCreateWithFlags(&group.computed, cudaEventDisableTiming));
  TRY(cudaEventCreateWithFlags(&group.summed, cudaEventDisableTiming));
  ncclUniqueId shared;
  memcpy(&shared, id, sizeof shared);
  return describe(ncclCommInitRank(&group.ranks, size, shared, rank));
}

const char* start_sum(uintptr_t address, int64_t count) {
  if (const char* error = follow(group.sums, group.compute, group.computed)) return error;
  float* values = reinterpret_cast<float*>(address);
  return describe(ncclAllReduce(values, values, count, ncclFloat32, ncclSum, group.ranks, group.sums));
}

const char* await_sums() {
  ncclResult_t earlier;
  TRY(ncclCommGetAsyncError(group.ranks, &earlier));
  TRY(earlier);
  return follow(group.compute, group.sums, group.summed);
}

// ncclCommDestroy would wait for a sum that a failed card will never finish.
void leave() {
  if (group.ranks) ncclCommAbort(group.ranks);
  if (group.summed) cudaEventDestroy(group.summed);
  if (group.computed) cudaEventDestroy(group.computed);
  if (group.sums) cudaStreamDestroy(group.sums);
  group = {};
}

}  // namespace

const gd_nccl* gd_nccl_table() {
  static const gd_nccl table = {GD_RANKS_VERSION, new_id, join, start_sum, await_sums, leave};
  return &table;
}
