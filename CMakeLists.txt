cmake_minimum_required(VERSION 4.4)
project(tkops VERSION 0.1.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "tkops needs GCC 16, and ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}. Set CXX to a newer one.")
endif()

option(TKOPS_PYTHON "Build the Python module as well as the core library" ON)
option(TKOPS_TESTS "Build the C++ tests" OFF)
option(TKOPS_UNITY "Compile several files at once, which is quicker from scratch" ON)
set(TKOPS_TORCH_DIR "" CACHE PATH "LibTorch, or the torch package; by default the one that Python imports")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# GCC takes the inline storage of c10::SmallVector for uninitialised.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

# Each file pays seconds for PyTorch's headers, even precompiled, so a folder is compiled in parts of
# several files. Its files' private names must then differ.
function(compile_in_parts target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(GET folder FILENAME folder)
    math(EXPR count_${folder} "${count_${folder}} + 1")
    math(EXPR part "${count_${folder}} / 12")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${part})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${TKOPS_UNITY} UNITY_BUILD_MODE GROUP)
endfunction()

if(TKOPS_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
endif()
if(NOT TKOPS_TORCH_DIR)
  find_package(Python REQUIRED COMPONENTS Interpreter)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u; print(*u.find_spec('torch').submodule_search_locations)"
    OUTPUT_VARIABLE TKOPS_TORCH_DIR OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endif()
include(cmake/tkopsTorch.cmake)
include(cmake/shaderc.cmake)

file(GLOB_RECURSE device_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} kernels/*.h cuda/*.cuh glsl/*.glsl)
add_custom_command(
  OUTPUT embedded.cpp
  COMMAND ${CMAKE_COMMAND} "-DFILES=${device_sources}" -DOUTPUT=${PROJECT_BINARY_DIR}/embedded.cpp -P cmake/embed.cmake
  DEPENDS ${device_sources} cmake/embed.cmake
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
  VERBATIM)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS csrc/*.cpp)
list(FILTER core_sources EXCLUDE REGEX "csrc/python/[^/]*$")
add_library(tkops SHARED ${core_sources} embedded.cpp)
target_include_directories(tkops PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/csrc;${PROJECT_SOURCE_DIR}/include>")
target_compile_definitions(tkops PUBLIC AT_PER_OPERATOR_HEADERS)
target_link_libraries(tkops PUBLIC tkops::torch PRIVATE tkops_shaderc ${CMAKE_DL_LIBS})
target_compile_options(tkops PRIVATE -fopenmp -fno-semantic-interposition -fvisibility-inlines-hidden)
# Parsing these is most of the time that a file takes.
set(torch_headers <ATen/core/Tensor.h> <ATen/core/dispatch/Dispatcher.h> <torch/library.h>)
target_precompile_headers(tkops PRIVATE ${torch_headers})
compile_in_parts(tkops)
target_link_options(tkops PRIVATE -fopenmp LINKER:-Bsymbolic-functions LINKER:--no-undefined)
set_target_properties(tkops PROPERTIES INSTALL_RPATH "$ORIGIN/../../torch/lib")
install(TARGETS tkops LIBRARY DESTINATION lib)

if(TKOPS_PYTHON)
  file(GLOB python_sources CONFIGURE_DEPENDS csrc/python/*.cpp)
  Python_add_library(_C MODULE WITH_SOABI ${python_sources})
  compile_in_parts(_C)
  target_link_libraries(_C PRIVATE tkops ${TKOPS_TORCH_DIR}/lib/libtorch_python.so)
  set_target_properties(_C PROPERTIES CXX_VISIBILITY_PRESET hidden INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS _C LIBRARY DESTINATION .)
endif()

# What C++ programs use. The Python package reads the version file too.
configure_file(cmake/tkopsConfig.cmake.in tkopsConfig.cmake @ONLY)
file(WRITE ${PROJECT_BINARY_DIR}/torch_version "${TKOPS_TORCH_VERSION}")
install(FILES ${PROJECT_BINARY_DIR}/tkopsConfig.cmake cmake/tkopsTorch.cmake DESTINATION lib/cmake/tkops)
install(FILES ${PROJECT_BINARY_DIR}/torch_version DESTINATION lib)
install(DIRECTORY include/ DESTINATION include)

if(TKOPS_TESTS)
  add_subdirectory(test/cpp)
  include(cmake/lint.cmake)
endif()
