# SPDX-License-Identifier: MIT
# Each TEST() gets a search of its own, unless -DEXPLORE=OFF is given.
cmake_minimum_required(VERSION 3.20)
project(tickets CXX)
enable_testing()
find_package(GTest REQUIRED)
include(GoogleTest)
option(EXPLORE "Run each test under detpmu explore" ON)

add_executable(tickets_test tickets_test.cc)
target_compile_options(tickets_test PRIVATE -g -O1)
target_link_libraries(tickets_test GTest::gtest_main)

if(EXPLORE)
  find_program(EXPLORE_TEST explore-test REQUIRED)
  if(CMAKE_VERSION VERSION_LESS 3.29)
    set_target_properties(tickets_test PROPERTIES CROSSCOMPILING_EMULATOR ${EXPLORE_TEST})
  else()
    set_target_properties(tickets_test PROPERTIES TEST_LAUNCHER ${EXPLORE_TEST})
  endif()
endif()
gtest_discover_tests(tickets_test)
