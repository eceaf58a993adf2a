// A back end whose operators only write their names to $FAKE_CARD_LOG, and fail if $FAKE_CARD_FAILS names
// them. It stands in for the NCCL library too.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "godali.h"
#include "ranks.h"

#ifndef ABI
#define ABI GD_ABI_VERSION
#endif
#ifndef NAME
#define NAME "Fake card"
#endif

static const char* message;

static int called(const char* name) {
  FILE* log = fopen(getenv("FAKE_CARD_LOG"), "a");
  fprintf(log, "%s ", name);
  fclose(log);
  const char* fails = getenv("FAKE_CARD_FAILS");
  message = "unspecified launch failure";
  return fails && !strcmp(fails, name);
}

static int open_card(int32_t ordinal, int32_t threads, gd_device** device, gd_device_info* info) {
  *device = (gd_device*)&message;
  *info = (gd_device_info){.name = NAME, .driver = "13.0", .graphs = 1, .cards = 2};
  info->memory = info->free_memory = info->tile_bytes = 1 << 30;
  snprintf(info->uuid, sizeof info->uuid, "GPU-00000000-0000-0000-0000-%012d", ordinal);
  const char* fails = getenv("FAKE_CARD_FAILS");
  message = ordinal >= info->cards ? "there are 2 cards" : "the driver is too old";
  return ordinal >= info->cards || (fails && !strcmp(fails, "open"));
}

static void nothing(gd_device* d) {}
static const char* error(gd_device* d) { return message; }
static int alloc(gd_device* d, int64_t bytes, uintptr_t* at) { return !(*at = (uintptr_t)calloc(bytes, 1)); }
static int release(gd_device* d, uintptr_t at, int64_t bytes) { return free((void*)at), 0; }
static int sync(gd_device* d) { return 0; }

static int upload(gd_device* d, const gd_matrix* m, const void* host) {
  const int size = m->dtype == GD_BF16 ? 2 : 4;
  for (int i = 0; i < m->rows; i++) {
    memcpy((char*)m->data + i * m->stride * size, (char*)host + i * m->cols * size, m->cols * size);
  }
  return 0;
}

static int download(gd_device* d, const gd_matrix* m, void* host) {
  const int size = m->dtype == GD_BF16 ? 2 : 4;
  for (int i = 0; i < m->rows; i++) {
    memcpy((char*)host + i * m->cols * size, (char*)m->data + i * m->stride * size, m->cols * size);
  }
  return 0;
}

static int begin_graph(gd_device* d) { return called("begin"); }
static int choose_lane(gd_device* d, int32_t lane, const int32_t* waits) { return 0; }
static int end_graph(gd_device* d, gd_graph** graph) {
  if (graph) *graph = malloc(1);
  return called(graph ? "end" : "discard");
}
static int run_graph(gd_device* d, gd_graph* graph) { return called("run"); }
static void release_graph(gd_device* d, gd_graph* graph) { free(graph), called("release"); }
static void push_range(gd_device* d, const char* name) { called(name); }
static void pop_range(gd_device* d) { called("pop"); }

#define DEFINE(name) \
  static int name(gd_device* d, const gd_##name##_args* args) { return called(#name); }
GD_OPERATORS(DEFINE)

const gd_backend* gd_cuda_backend(void) {
#define ENTRY(name) name,
  static const gd_backend table = {ABI,
                                   open_card,
                                   nothing,
                                   error,
                                   alloc,
                                   release,
                                   upload,
                                   download,
                                   sync,
                                   begin_graph,
                                   choose_lane,
                                   end_graph,
                                   run_graph,
                                   release_graph,
                                   push_range,
                                   pop_range,
                                   GD_OPERATORS(ENTRY)};
  return &table;
}

void* gd_cuda_stream(gd_device* d) { return d; }

static const char* new_id(char* id) { return memset(id, -7, GD_NCCL_ID_BYTES), NULL; }
static const char* join(const char* id, int32_t rank, int32_t size, int32_t ordinal, void* stream) {
  return id[GD_NCCL_ID_BYTES - 1] == (char)-7 && ordinal == rank && stream == &message ? NULL : "bad join";
}
static const char* start_sum(uintptr_t values, int64_t count) { return called("sum") ? message : NULL; }
static const char* await_sums(void) { return called("await") ? message : NULL; }
static void leave(void) { called("leave"); }

const gd_nccl* gd_nccl_table(void) {
  static const gd_nccl table = {GD_RANKS_VERSION, new_id, join, start_sum, await_sums, leave};
  return &table;
}
