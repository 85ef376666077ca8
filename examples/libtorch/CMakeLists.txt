# cmake -S . -B build -DCMAKE_PREFIX_PATH="$(python -c 'import tkops; print(tkops.cmake_prefix_path)')"
cmake_minimum_required(VERSION 4.4)
project(run_model LANGUAGES CXX)

find_package(tkops REQUIRED)

add_executable(run_model run_model.cpp)
target_link_libraries(run_model tkops::tkops)
