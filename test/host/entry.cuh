// What test/cpp/host_backend.cpp compiles, and calls once for each thread.

#include "cuda/kernel.cuh"

static_assert(sizeof(Arguments) == ARGUMENT_BYTES, "the host packs another struct");

extern "C" [[gnu::visibility("default")]] void run_thread(const void* words) {
  Arguments args;
  __builtin_memcpy(&args, words, sizeof args);
  KERNEL_NAME(args);
}
