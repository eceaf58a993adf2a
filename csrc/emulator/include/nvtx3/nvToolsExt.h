// With no profiler attached, ranges do nothing.
#ifndef GODALI_EMULATOR_NVTX_H_
#define GODALI_EMULATOR_NVTX_H_

inline int nvtxRangePushA(const char*) { return 0; }
inline int nvtxRangePop() { return 0; }

#endif  // GODALI_EMULATOR_NVTX_H_
