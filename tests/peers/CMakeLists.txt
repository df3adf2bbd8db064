# Builds the Kokkos counterparts of Granum's benchmarks against an installed Kokkos 5. See
# docs/performance.md.
cmake_minimum_required(VERSION 3.20)
project(peers CXX)
set(CMAKE_CXX_STANDARD 20)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

find_package(Kokkos 5 REQUIRED)
foreach(peer kokkos_applications kokkos_binning kokkos_examples kokkos_map kokkos_suite)
  add_executable(${peer} ${peer}.cpp)
  target_link_libraries(${peer} Kokkos::kokkos)
endforeach()
