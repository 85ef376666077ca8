# Writes lint/compile_flags.txt, for `clang-tidy -p BUILD/lint FILE`. Clang cannot use the compile
# commands: they name GCC's precompiled header, and not its standard library.
set(lint ${PROJECT_BINARY_DIR}/lint)

set(standard_library ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(FILTER standard_library INCLUDE REGEX "/c\\+\\+")
list(TRANSFORM standard_library PREPEND -stdlib++-isystem)

# clang-tidy cannot precompile a header, but it does build a module at first use, and keeps it.
list(TRANSFORM torch_headers PREPEND "#include " OUTPUT_VARIABLE includes)
list(JOIN includes "\n" includes)
file(GENERATE OUTPUT ${lint}/common.h CONTENT "${includes}\n")
file(GENERATE OUTPUT ${lint}/module.modulemap CONTENT "module common [system] { header \"common.h\" export * }\n")

set(flags
  -std=c++${CMAKE_CXX_STANDARD} -DNDEBUG ${standard_library}
  -fmodules -fno-implicit-module-maps -fmodule-map-file=${lint}/module.modulemap
  -fmodules-cache-path=${lint}/modules -include${lint}/common.h
  -I${PROJECT_SOURCE_DIR}/csrc -I${PROJECT_SOURCE_DIR}/include
  "$<LIST:TRANSFORM,$<TARGET_PROPERTY:tkops::torch,INTERFACE_INCLUDE_DIRECTORIES>,PREPEND,-isystem>"
  "$<LIST:TRANSFORM,${Python_INCLUDE_DIRS},PREPEND,-isystem>" -idirafter${VULKAN_HEADERS}
  "$<LIST:TRANSFORM,$<TARGET_PROPERTY:tkops_test,COMPILE_DEFINITIONS>,PREPEND,-D>")
file(GENERATE OUTPUT ${lint}/compile_flags.txt CONTENT "$<JOIN:${flags},\n>\n")
