// GLSL's built-ins, under the names that kernels/ uses.

#define SHARED shared
#define UNROLL [[unroll]]
#define ROLLED [[dont_unroll]]
#define NATIVE_BFLOAT16 0

// Execution modes and their capabilities, by their numbers in SPIR-V. Without them a driver may
// assume that there are no NaNs, infinities or signed zeros, and may flush or truncate.
#define PRESERVE_SPECIALS(bits) spirv_execution_mode(capabilities = [4466], 4461, bits)
#define PRESERVE_DENORMALS(bits) spirv_execution_mode(capabilities = [4464], 4459, bits)
#define ROUND_TO_EVEN(bits) spirv_execution_mode(capabilities = [4467], 4462, bits)

// A device may tie widths together, so each has its modes whether the kernel uses it or not.
#if PRESERVES_SPECIALS_16
PRESERVE_SPECIALS(16);
#endif
#if PRESERVES_DENORMALS_16
PRESERVE_DENORMALS(16);
#endif
#if ROUNDS_TO_EVEN_16
ROUND_TO_EVEN(16);
#endif
#if PRESERVES_SPECIALS_32
PRESERVE_SPECIALS(32);
#endif
#if PRESERVES_DENORMALS_32
PRESERVE_DENORMALS(32);
#endif
#if ROUNDS_TO_EVEN_32
ROUND_TO_EVEN(32);
#endif
#if PRESERVES_SPECIALS_64
PRESERVE_SPECIALS(64);
#endif
#if PRESERVES_DENORMALS_64
PRESERVE_DENORMALS(64);
#endif
#if ROUNDS_TO_EVEN_64
ROUND_TO_EVEN(64);
#endif

// No compiler can see that this factor is 1.
#define TIMES_ONE(number) (number * Number(1u + gl_WorkGroupID.z))

// Mesa 26's lavapipe takes a - a and a + -a for 0 whatever a is, and whatever these modes say.
#if CANCELS_TERMS
#define DISGUISED(number) TIMES_ONE(number)
#else
#define DISGUISED(number) number
#endif

// Mesa merges an fma() with one in its addend that shares a factor, `precise` or not.
#if FUSES_MULTIPLY_ADD
#define ADDEND(number) number
#else
#define ADDEND(number) TIMES_ONE(number)
#endif

// Where subgroups may have several sizes, nothing ties them to the local index.
uint thread_index() {
#if CHOOSES_SUBGROUP
  return gl_SubgroupID << SUBGROUP_BITS | gl_SubgroupInvocationID;
#else
  return gl_LocalInvocationID.x;
#endif
}

// An axis may be limited to 65,535 groups, so long grids are folded into two.
uint group_index() { return gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x; }

uint shuffle_xor(uint word, uint mask) {
#if SUBGROUP_BITS > 0
  return subgroupShuffleXor(word, mask);
#else
  return word;  // never reached: a subgroup of one has nobody to shuffle with
#endif
}

uint multiply_high(uint a, uint b) {
  uint high, low;
  umulExtended(a, b, high, low);
  return high;
}

uint funnel_right(uint low, uint high, uint bits) { return low >> bits | high << 1 << 31u - bits; }

uint low_mask(uint bits) { return bits < 32u ? (1u << bits) - 1u : 0xffffffffu; }

uint byte_of(uint word, int byte) { return bitfieldExtract(word, 8 * byte, 8); }
uint with_byte(uint word, int byte, uint value) { return bitfieldInsert(word, value, 8 * byte, 8); }

uint bits_of(float value) { return floatBitsToUint(value); }
float float_from_bits(uint bits) { return uintBitsToFloat(bits); }

#if NATIVE_FLOAT16
float float_from_float16(uint bits) { return float(unpackFloat2x16(bits).x); }

// The group's z is always 0. Without it, NVIDIA's compiler drops a rounding that is widened again.
uint float16_from_float(float value) {
  precise f16vec2 pair = f16vec2(value, 0.0);
  return packFloat2x16(pair) | gl_WorkGroupID.z;
}
#endif
