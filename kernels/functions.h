// The operators' scalar functions, for each compute type that the program uses.
// GLSL has no templates, so a generic file is included once per type.

#define Number int
#include "kernels/number.h"
#include "kernels/ordered.h"
#include "kernels/integer.h"
#undef Number

inline bool op_is_index(int index, int size) { return uint(index) < uint(size); }

#if USES_INT64
#define Number int64_t
#include "kernels/number.h"
#include "kernels/ordered.h"
#include "kernels/integer.h"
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
#define Number Complex<float>
#include "kernels/number.h"
#undef Number
#define Number Complex<double>
#include "kernels/number.h"
#undef Number
#endif
