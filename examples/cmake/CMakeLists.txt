# cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.13)
project(hello C)

find_package(furrow 0.1 REQUIRED)

add_executable(hello ../hello.c)
target_link_libraries(hello PRIVATE furrow::furrow furrow::crash)
