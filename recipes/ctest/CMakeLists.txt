# SPDX-License-Identifier: MIT
# "ctest -L explore" runs the searches, and "ctest -LE explore" the plain tests.
cmake_minimum_required(VERSION 3.18)
project(flaky C)
enable_testing()
find_package(Threads REQUIRED)
find_program(EXPLORE_TEST explore-test REQUIRED)

function(add_explored_test target)
  add_test(NAME ${target} COMMAND ${target} ${ARGN})
  add_test(NAME ${target}.explore COMMAND ${EXPLORE_TEST} $<TARGET_FILE:${target}> ${ARGN})
  # A search takes every CPU.
  set_tests_properties(${target}.explore PROPERTIES LABELS explore RUN_SERIAL TRUE)
endfunction()

add_executable(flaky flaky.c)
target_compile_options(flaky PRIVATE -g)
target_link_libraries(flaky Threads::Threads)
add_explored_test(flaky)
