cmake_minimum_required(VERSION 3.16)
project(consumer C CXX)
find_package(ptxvm 0.1 REQUIRED)

add_executable(in_c main.c)
target_link_libraries(in_c ptxvm::ptxvm)

add_executable(linked_statically main.c)
target_link_libraries(linked_statically ptxvm::static)

configure_file(main.c main.cc COPYONLY)
add_executable(in_cxx "${CMAKE_CURRENT_BINARY_DIR}/main.cc")
target_link_libraries(in_cxx ptxvm::ptxvm)
