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

#define GD_CALL(name)                                                                              \
  static inline int call_##name(const gd_backend* b, gd_device* d, const gd_##name##_args* args) { \
    return b->name(d, args);                                                                       \
  }
GD_OPERATORS(GD_CALL)
#undef GD_CALL
