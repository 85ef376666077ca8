// Every CUDA intrinsic and line of PTX. test/host/cuda/intrinsics.cuh is its twin for the host.

using uint = unsigned int;
using int64_t = long long;
using uint64_t = unsigned long long;

#define KERNEL extern "C" __global__ __launch_bounds__(THREADS, GROUPS_PER_UNIT)
#define SHARED __shared__ __align__(16)
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")
#define NATIVE_FLOAT16 1
#define NATIVE_BFLOAT16 (__CUDA_ARCH__ >= 800)

// A promise that the arguments need no copy. Older GPUs lack it, and inlining gives them the same.
#if __CUDA_ARCH__ >= 700
#define GRID_CONSTANT __grid_constant__
#else
#define GRID_CONSTANT
#endif

inline uint thread_index() { return threadIdx.x; }
inline uint group_index() { return blockIdx.x; }
inline void barrier() { __syncthreads(); }
inline uint shuffle_xor(uint word, uint mask) { return __shfl_xor_sync(0xffffffffu, word, mask); }

// From sm_90 on a kernel is launched while the one before it drains, and waits here instead.
// Ours never release the next kernel early, with launch_dependents: it may be another library's,
// which reads before its own wait, and is right after PyTorch's kernels because they do not either.
inline void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

inline void* global_pointer(uint64_t address) { return __cvta_global_to_generic(address); }

// Left to itself, the compiler splits a vector of floats into single stores.
inline void store_two(uint64_t address, uint x, uint y) {
  asm volatile("st.global.v2.b32 [%0], {%1, %2};" ::"l"(address), "r"(x), "r"(y) : "memory");
}

inline void store_four(uint64_t address, uint x, uint y, uint z, uint w) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(x), "r"(y), "r"(z),
               "r"(w)
               : "memory");
}

inline uint multiply_high(uint a, uint b) { return __umulhi(a, b); }
inline uint funnel_right(uint low, uint high, uint bits) {
  return __funnelshift_r(low, high, bits);
}

// The lowest `bits` bits, or all of them.
inline uint low_mask(uint bits) { return __funnelshift_lc(0xffffffffu, 0u, bits); }

inline uint byte_of(uint word, int byte) { return __byte_perm(word, 0, 0x4440 + byte); }

inline uint with_byte(uint word, int byte, uint value) {
  return __byte_perm(word, value, 0x3210 + ((4 - byte) << 4 * byte));
}

inline uint bits_of(float value) { return __float_as_uint(value); }
inline float float_from_bits(uint bits) { return __uint_as_float(bits); }
inline uint64_t bits_of(double value) { return __double_as_longlong(value); }
inline double double_from_words(uint low, uint high) { return __hiloint2double(high, low); }

inline float float_from_float16(uint bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(static_cast<unsigned short>(bits)));
  return value;
}

inline uint float16_from_float(float value) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

#if NATIVE_BFLOAT16
// The instruction that converts a pair has four times the rate of the one that converts one value.
// In the upper half, its result is already the float that a chain goes on with.
inline uint bfloat16_from_float(float value) {
  uint bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, 0f00000000;" : "=r"(bits) : "f"(value));
  __builtin_assume((bits & 0xffffu) == 0);
  return bits >> 16;
}
#endif

inline float rough_reciprocal(float x) {
  float result;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

// These two flush denormals, which makes each a single instruction.
inline float normal_log2(float x) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

inline float normal_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

inline float rough_log2(float x) { return __log2f(x); }
inline float rough_exp2(float x) { return exp2f(x); }

#if __CUDA_ARCH__ >= 800
inline float op_maximum(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

inline float op_minimum(float a, float b) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}
#endif
