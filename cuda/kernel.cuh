// The CUDA translation unit. The files in kernels/ are written in what CUDA and GLSL have in
// common; the files beside this one supply the rest.

#define inline __forceinline__
#define precise  // --fmad=false does its job
#define HAS_INT64 1
#define DISGUISED(number) number
#define ADDEND(number) number
#define INOUT(Type) Type&
#define INOUT_ARRAY(Type, name, length) Type(&name)[length]

#include "generated/constants.h"
#include "kernels/needs.h"
#include "cuda/intrinsics.cuh"
#include "cuda/memory.cuh"
#include "cuda/math.cuh"
#include "kernels/formats.h"
#include "kernels/power.h"
#include "kernels/functions.h"
#include "kernels/arguments.h"

// In GLSL `args` is a global. Making the kernels members gives them the same view of it here.
struct Kernel {
  const Arguments& args;
#include "kernels/evaluate.h"
};

KERNEL void KERNEL_NAME(const GRID_CONSTANT Arguments args) {
  await_earlier_kernels();
  Kernel{args}.run_group();
}
