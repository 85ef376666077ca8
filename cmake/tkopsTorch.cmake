# Defines tkops::torch from the PyTorch in TKOPS_TORCH_DIR, the directory that has its include/ and lib/.
# PyTorch's own package is not used, because in a CUDA build of PyTorch it demands the CUDA toolkit.
if(NOT TARGET tkops::torch)
  add_library(tkops::torch INTERFACE IMPORTED)
  target_include_directories(tkops::torch INTERFACE
    "${TKOPS_TORCH_DIR}/include" "${TKOPS_TORCH_DIR}/include/torch/csrc/api/include")
  target_compile_features(tkops::torch INTERFACE cxx_std_20)
  target_link_libraries(tkops::torch INTERFACE
    "${TKOPS_TORCH_DIR}/lib/libtorch_cpu.so" "${TKOPS_TORCH_DIR}/lib/libc10.so")
endif()

file(STRINGS "${TKOPS_TORCH_DIR}/include/torch/headeronly/version.h" TKOPS_TORCH_VERSION
  REGEX "^#define TORCH_VERSION_(MAJOR|MINOR|PATCH) ")
list(TRANSFORM TKOPS_TORCH_VERSION REPLACE ".* " "")
list(JOIN TKOPS_TORCH_VERSION "." TKOPS_TORCH_VERSION)
