// libgodali_mpi.so: the ranks that a launcher started, and their reductions in host memory.
#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

#include "ranks/ranks.h"

namespace {

constexpr int64_t kMostAtOnce = 1 << 26;  // MPI counts in an int

const char* describe(int status) {
  static char text[MPI_MAX_ERROR_STRING];
  int length;
  return MPI_Error_string(status, text, &length) == MPI_SUCCESS ? text : "unknown error";
}

#define TRY(call) \
  if (const int status = (call); status != MPI_SUCCESS) return describe(status)

const char* count_sharers(MPI_Comm machine, gd_place* place) {
  cpu_set_t own;
  if (sched_getaffinity(0, sizeof own, &own)) CPU_ZERO(&own);  // a machine of over 1,024 cores
  std::vector<cpu_set_t> all(place->local_size);
  TRY(MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, machine));
  int sharers = 0;
  for (cpu_set_t& other : all) {
    CPU_AND(&other, &other, &own);
    sharers += CPU_COUNT(&other) > 0;
  }
  place->sharers = std::max(sharers, 1);
  return nullptr;
}

const char* join(gd_place* place) {
  int threads;
  TRY(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threads));
  if (threads < MPI_THREAD_FUNNELED) return "this MPI cannot be used in a program that has threads";
  TRY(MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN));
  TRY(MPI_Comm_rank(MPI_COMM_WORLD, &place->rank));
  TRY(MPI_Comm_size(MPI_COMM_WORLD, &place->size));
  MPI_Comm machine;
  TRY(MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, place->rank, MPI_INFO_NULL, &machine));
  TRY(MPI_Comm_rank(machine, &place->local_rank));
  TRY(MPI_Comm_size(machine, &place->local_size));
  if (const char* error = count_sharers(machine, place)) return error;
  TRY(MPI_Comm_free(&machine));
  return nullptr;
}

// A blocking call would spin for as long as rank 0 validates or saves, and could not give up.
const char* max(int32_t* value, double patience) {
  static int32_t largest;  // outlives a request that is given up
  largest = *value;
  MPI_Request request;
  TRY(MPI_Iallreduce(MPI_IN_PLACE, &largest, 1, MPI_INT32_T, MPI_MAX, MPI_COMM_WORLD, &request));
  for (const double start = MPI_Wtime();;) {
    int done;
    TRY(MPI_Test(&request, &done, MPI_STATUS_IGNORE));
    if (done) break;
    const double waited = MPI_Wtime() - start;
    if (patience > 0 && waited > patience) return "the other ranks do not answer";
    if (waited > 2e-4)
      std::this_thread::sleep_for(std::chrono::duration<double>(std::min(waited / 64, 0.01)));
  }
  *value = largest;
  return nullptr;
}

const char* broadcast(void* data, int64_t bytes, int32_t from) {
  for (int64_t i = 0; i < bytes; i += kMostAtOnce) {
    const int count = std::min(bytes - i, kMostAtOnce);
    TRY(MPI_Bcast(static_cast<char*>(data) + i, count, MPI_BYTE, from, MPI_COMM_WORLD));
  }
  return nullptr;
}

const char* sum(float* values, int64_t n) {
  for (int64_t i = 0; i < n; i += kMostAtOnce) {
    const int count = std::min(n - i, kMostAtOnce);
    TRY(MPI_Allreduce(MPI_IN_PLACE, values + i, count, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD));
  }
  return nullptr;
}

void leave() { MPI_Finalize(); }

void abort_job(int32_t status) { MPI_Abort(MPI_COMM_WORLD, status); }

}  // namespace

const gd_mpi* gd_mpi_table() {
  static const gd_mpi table = {GD_RANKS_VERSION, join, max, broadcast, sum, leave, abort_job};
  return &table;
}
