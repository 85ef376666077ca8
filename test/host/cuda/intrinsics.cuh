// The host's twin of cuda/intrinsics.cuh. With it g++ compiles a kernel, which
// test/cpp/host_backend.cpp runs one fiber to a thread. It includes no headers, because they would
// double the time to compile.

using uint = unsigned int;
using int64_t = long long;
using uint64_t = unsigned long long;

#define __forceinline__ inline
#define KERNEL static
#define SHARED static
#define UNROLL
#define ROLLED
#define GRID_CONSTANT
#define NATIVE_FLOAT16 0
#define NATIVE_BFLOAT16 0

extern "C" {
uint thread_index();
uint group_index();
void barrier();
uint shuffle_xor(uint word, uint mask);
}

inline void await_earlier_kernels() {}
inline void* global_pointer(uint64_t address) { return reinterpret_cast<void*>(address); }

template <int kWords>
struct alignas(4 * kWords) Vector {
  uint word[kWords];
};

inline void store_two(uint64_t address, uint x, uint y) {
  *reinterpret_cast<Vector<2>*>(address) = {x, y};
}

inline void store_four(uint64_t address, uint x, uint y, uint z, uint w) {
  *reinterpret_cast<Vector<4>*>(address) = {x, y, z, w};
}

inline uint multiply_high(uint a, uint b) { return uint64_t(a) * b >> 32; }
inline uint funnel_right(uint low, uint high, uint bits) {
  return (uint64_t(high) << 32 | low) >> bits;
}

inline uint low_mask(uint bits) { return bits < 32 ? (1u << bits) - 1 : ~0u; }

inline uint byte_of(uint word, int byte) { return word >> 8 * byte & 0xff; }
inline uint with_byte(uint word, int byte, uint value) {
  return word ^ (byte_of(word, byte) ^ value) << 8 * byte;
}

inline uint bits_of(float value) { return __builtin_bit_cast(uint, value); }
inline float float_from_bits(uint bits) { return __builtin_bit_cast(float, bits); }
inline uint64_t bits_of(double value) { return __builtin_bit_cast(uint64_t, value); }
inline double double_from_words(uint low, uint high) {
  return __builtin_bit_cast(double, uint64_t(high) << 32 | low);
}

inline float rough_reciprocal(float x) { return 1 / x; }
inline float normal_log2(float x) { return __builtin_log2f(x < 0x1p-126f ? 0 : x); }
inline float normal_exp2(float x) { return x < -126 ? 0 : __builtin_exp2f(x); }
inline float rough_log2(float x) { return __builtin_log2f(x); }
inline float rough_exp2(float x) { return __builtin_exp2f(x); }

// What NVRTC has built in.

inline auto min(auto a, auto b) { return a < b ? a : b; }
inline auto max(auto a, auto b) { return a > b ? a : b; }
inline auto abs(auto a) { return a <= 0 ? 0 - a : a; }
inline bool isnan(auto a) { return __builtin_isnan(a); }
inline bool isinf(auto a) { return __builtin_isinf(a); }
inline bool isfinite(auto a) { return __builtin_isfinite(a); }

#define FROM_LIBM(name)                                                                        \
  template <typename Real, typename... More>                                                   \
  inline Real name(Real a, More... more) {                                                     \
    return sizeof(Real) == 4 ? __builtin_##name##f(a, more...) : __builtin_##name(a, more...); \
  }
FROM_LIBM(acos)
FROM_LIBM(acosh)
FROM_LIBM(asin)
FROM_LIBM(asinh)
FROM_LIBM(atan)
FROM_LIBM(atan2)
FROM_LIBM(atanh)
FROM_LIBM(ceil)
FROM_LIBM(copysign)
FROM_LIBM(cos)
FROM_LIBM(cosh)
FROM_LIBM(erf)
FROM_LIBM(erfc)
FROM_LIBM(exp)
FROM_LIBM(exp2)
FROM_LIBM(expm1)
FROM_LIBM(floor)
FROM_LIBM(fma)
FROM_LIBM(fmax)
FROM_LIBM(fmin)
FROM_LIBM(fmod)
FROM_LIBM(hypot)
FROM_LIBM(log)
FROM_LIBM(log10)
FROM_LIBM(log1p)
FROM_LIBM(log2)
FROM_LIBM(pow)
FROM_LIBM(rint)
FROM_LIBM(sin)
FROM_LIBM(sinh)
FROM_LIBM(sqrt)
FROM_LIBM(tan)
FROM_LIBM(tanh)
FROM_LIBM(trunc)

inline auto rsqrt(auto a) { return 1 / sqrt(a); }

// By bisection, since libm has none.
template <typename Real>
inline Real erfinv(Real a) {
  if (!(abs(a) < 1)) return abs(a) == 1 ? a * __builtin_inff() : __builtin_nanf("");
  long double low = 0, high = 8 * abs(a);
  for (int step = 0; step < 64; ++step) {
    const long double middle = (low + high) / 2;
    (__builtin_erfl(middle) < abs(a) ? low : high) = middle;
  }
  return copysign(Real(low), a);
}
