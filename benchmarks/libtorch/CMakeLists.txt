cmake_minimum_required(VERSION 4.4)
project(time_calls LANGUAGES CXX)

find_package(tkops REQUIRED)

add_executable(time_calls time_calls.cpp)
target_compile_options(time_calls PRIVATE -O2)
target_link_libraries(time_calls tkops::tkops)
