# Defines tkops::torch from the PyTorch in TKOPS_TORCH_DIR: LibTorch, or the torch package.
# PyTorch's own CMake package is not used, because in a CUDA build it demands the CUDA toolkit.

# The headers are beside the real libraries, which conda keeps outside the package.
file(REAL_PATH "${TKOPS_TORCH_DIR}/lib/libc10.so" tkops_c10)
get_filename_component(tkops_torch_headers "${tkops_c10}/../../include" ABSOLUTE)

if(NOT TARGET tkops::torch)
  add_library(tkops::torch INTERFACE IMPORTED)
  target_include_directories(tkops::torch INTERFACE
    "${tkops_torch_headers}" "${tkops_torch_headers}/torch/csrc/api/include")
  target_compile_features(tkops::torch INTERFACE cxx_std_20) # what PyTorch's headers ask of a program
  target_link_libraries(tkops::torch INTERFACE
    "${TKOPS_TORCH_DIR}/lib/libtorch_cpu.so" "${TKOPS_TORCH_DIR}/lib/libc10.so")
endif()

file(STRINGS "${tkops_torch_headers}/torch/headeronly/version.h" TKOPS_TORCH_VERSION
  REGEX "^#define TORCH_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM TKOPS_TORCH_VERSION REPLACE ".* " "")
list(JOIN TKOPS_TORCH_VERSION "." TKOPS_TORCH_VERSION)
