// Go cannot call a C function pointer, so each entry of the table gets a function that does.
#include "godali.h"

static inline int call_open(const gd_backend* b, int32_t ordinal, int32_t threads, gd_device** d,
                            gd_device_info* info) {
  return b->open(ordinal, threads, d, info);
}
static inline void call_close(const gd_backend* b, gd_device* d) { b->close(d); }
static inline const char* call_error(const gd_backend* b, gd_device* d) { return b->error(d); }
static inline int call_sync(const gd_backend* b, gd_device* d) { return b->sync(d); }
static inline int call_alloc(const gd_backend* b, gd_device* d, int64_t bytes, uintptr_t* address) {
  return b->alloc(d, bytes, address);
}
static inline int call_release(const gd_backend* b, gd_device* d, uintptr_t address, int64_t bytes) {
  return b->release(d, address, bytes);
}
static inline int call_upload(const gd_backend* b, gd_device* d, const gd_matrix* m, const void* host) {
  return b->upload(d, m, host);
}
static inline int call_download(const gd_backend* b, gd_device* d, const gd_matrix* m, void* host) {
  return b->download(d, m, host);
}
static inline int call_begin_graph(const gd_backend* b, gd_device* d) { return b->begin_graph(d); }
static inline int call_choose_lane(const gd_backend* b, gd_device* d, int32_t lane, const int32_t* waits) {
  return b->choose_lane(d, lane, waits);
}
static inline int call_end_graph(const gd_backend* b, gd_device* d, gd_graph** g) {
  return b->end_graph(d, g);
}
static inline int call_run_graph(const gd_backend* b, gd_device* d, gd_graph* g) {
  return b->run_graph(d, g);
}
static inline void call_release_graph(const gd_backend* b, gd_device* d, gd_graph* g) {
  b->release_graph(d, g);
}
static inline void call_push_range(const gd_backend* b, gd_device* d, const char* name) {
  b->push_range(d, name);
}
static inline void call_pop_range(const gd_backend* b, gd_device* d) { b->pop_range(d); }

#define GD_CALL(name)                                                                              \
  static inline int call_##name(const gd_backend* b, gd_device* d, const gd_##name##_args* args) { \
    return b->name(d, args);                                                                       \
  }
GD_OPERATORS(GD_CALL)
#undef GD_CALL
