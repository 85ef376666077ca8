// The compute shader. The files in kernels/ are written in what GLSL and CUDA have in common; the
// files beside this one supply the rest. csrc/vulkan/compiler.cpp defines what the device has.

#version 460
#extension GL_GOOGLE_include_directive : require
#extension GL_EXT_buffer_reference2 : require
#extension GL_EXT_buffer_reference_uvec2 : require
#extension GL_EXT_control_flow_attributes : require
#extension GL_EXT_scalar_block_layout : require
#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_shader_explicit_arithmetic_types : require
#extension GL_EXT_spirv_intrinsics : require
#extension GL_KHR_shader_subgroup_shuffle : require

#define inline
#define constexpr const
#define INOUT(Type) inout Type
#define INOUT_ARRAY(Type, name, length) inout Type name[length]

#include "generated/constants.h"
#ifdef MATRIX_COMPONENT
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
#endif
#include "kernels/needs.h"
#include "glsl/intrinsics.glsl"
#include "glsl/memory.glsl"
#include "glsl/math.glsl"
#include "kernels/power.h"
#include "glsl/exponential.glsl"
#if USES_FLOAT64
#include "glsl/float64.glsl"
#endif

#define Real float
#define REAL_BITS 32
#include "glsl/library.glsl"
#undef REAL_BITS
#undef Real
#if USES_FLOAT64
#define Real double
#define REAL_BITS 64
#include "glsl/library.glsl"
#undef REAL_BITS
#undef Real
#endif

#include "kernels/formats.h"
#include "kernels/functions.h"
#include "kernels/arguments.h"

#if PUSHES_ARGUMENTS
layout(push_constant, std430) uniform Block { Arguments args; };
#else
layout(binding = 0, std430) uniform Block { Arguments args; };
#endif

#include "kernels/evaluate.h"

layout(local_size_x = THREADS) in;

void main() {
  if (group_index() < args.groups) run_group();
}
