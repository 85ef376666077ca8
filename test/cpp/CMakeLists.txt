find_package(GTest REQUIRED)
include(GoogleTest)
enable_testing()

file(GLOB test_sources CONFIGURE_DEPENDS *_test.cpp)
add_executable(tkops_test ${test_sources} host_backend.cpp amd_backend.cpp calls.cpp)
target_link_libraries(tkops_test PRIVATE tkops GTest::gtest_main ${CMAKE_DL_LIBS})
target_include_directories(tkops_test SYSTEM PRIVATE ${VULKAN_HEADERS})
target_compile_options(tkops_test PRIVATE -O0)
target_precompile_headers(tkops_test PRIVATE ${torch_headers} <gtest/gtest.h>)
cmake_path(SET nvrtc_12 NORMALIZE "${Python_EXECUTABLE}/../../cuda12/nvidia/cuda_nvrtc/lib/libnvrtc.so.12")
target_compile_definitions(tkops_test PRIVATE NVRTC_12="${nvrtc_12}"
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" HOST_COMPILER="${CMAKE_CXX_COMPILER}")
# The kernels that it loads are the instrumented part, and they call back into it.
target_link_options(tkops_test PRIVATE -fsanitize=address,alignment)
set_target_properties(tkops_test PROPERTIES ENABLE_EXPORTS ON)

# PyTorch's wheels keep NVRTC in a package beside torch.
file(GLOB nvrtc ${TKOPS_TORCH_DIR}/../nvidia/*/lib/libnvrtc.so.*)
list(APPEND nvrtc ${nvrtc_12})
list(TRANSFORM nvrtc REPLACE "/[^/]*$" "")
list(JOIN nvrtc ":" nvrtc)
gtest_discover_tests(tkops_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
  PROPERTIES ENVIRONMENT TK_CHECK_CACHES=1 ENVIRONMENT_MODIFICATION "LD_LIBRARY_PATH=path_list_prepend:${nvrtc}")

add_library(tk_test_layer MODULE vulkan_layer.cpp vulkan_loosen.cpp)
target_include_directories(tk_test_layer SYSTEM PRIVATE ${VULKAN_HEADERS})
configure_file(vulkan_layer.json vulkan_layer.json COPYONLY)

add_executable(tk_vulkan_exit vulkan_exit.cpp)
target_link_libraries(tk_vulkan_exit PRIVATE tkops)
target_compile_options(tk_vulkan_exit PRIVATE -O0)
