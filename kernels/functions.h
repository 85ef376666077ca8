// The operators' scalar functions, for each compute type that the program uses.
// GLSL has no templates, so a generic file is included once per type.

#define Number int
#include "kernels/number.h"
#include "kernels/ordered.h"
#include "kernels/integer.h"
#define to_number int
#include "kernels/integer_derived.h"
#undef to_number
#undef Number

inline bool op_is_index(int index, int size) { return uint(index) < uint(size); }

#if USES_INT64
#define Number int64_t
#if HAS_INT64
#include "kernels/int64.h"
#include "kernels/number.h"
#include "kernels/ordered.h"
#include "kernels/integer.h"
#else
#include "glsl/int64.glsl"
#endif
#define to_number to_int64
#include "kernels/integer_derived.h"
#undef to_number
#undef Number
#endif

#define Number float
#include "kernels/number.h"
#include "kernels/ordered.h"
#include "kernels/real.h"
#include "kernels/activations.h"
#include "kernels/special.h"
#undef Number

#if USES_FLOAT64
#define Number double
#include "kernels/number.h"
#include "kernels/ordered.h"
#include "kernels/real.h"
#include "kernels/activations.h"
#include "kernels/special.h"
#undef Number
#endif

#if USES_nextafter || USES_nextafter_float16 || USES_nextafter_bfloat16
#include "kernels/neighbours.h"
#endif

#if USES_random_word || USES_random_even
#include "kernels/random.h"
#endif

#if USES_rank || USES_ranked_place || USES_ranked_real || USES_ranked_integer
#include "kernels/ranks.h"
#endif

#if USES_COMPLEX
#define Number float
#define Complex Complex64
#include "kernels/complex.h"
#include "kernels/complex_functions.h"
#undef Complex
#undef Number

inline Complex64 decode_complex64(Words stored) {
  return op_complex(float_from_bits(stored.x), float_from_bits(stored.y));
}

inline Words encode_complex64(Complex64 value) {
  return make_words(bits_of(value.real), bits_of(value.imag), 0u, 0u);
}
#endif

#if USES_COMPLEX && USES_FLOAT64
#define Number double
#define Complex Complex128
#include "kernels/complex.h"
#include "kernels/complex_functions.h"
#undef Complex
#undef Number

inline Complex128 decode_complex128(Words stored) {
  return op_complex(double_from_words(stored.x, stored.y), double_from_words(stored.z, stored.w));
}

inline Words encode_complex128(Complex128 value) {
  Words real = words_of(value.real);
  Words imag = words_of(value.imag);
  return make_words(real.x, real.y, imag.x, imag.y);
}
#endif
