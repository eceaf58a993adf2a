# Builds csrc/cuda with g++ against the emulator, as libgodali_emulator.so. See docs/architecture.md.
cmake_minimum_required(VERSION 4.4)
project(godali_emulator CXX)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
get_filename_component(csrc "${CMAKE_CURRENT_SOURCE_DIR}" DIRECTORY)

file(GLOB originals CONFIGURE_DEPENDS RELATIVE "${csrc}" "${csrc}/cuda/*.cu" "${csrc}/cuda/*.cuh")
list(REMOVE_ITEM originals cuda/intrinsics.cuh)
file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/cuda")
foreach(name IN LISTS originals)
  add_custom_command(
    OUTPUT "${name}"
    COMMAND sed -E -f "${CMAKE_CURRENT_SOURCE_DIR}/rewrite.sed" "${csrc}/${name}" > "${name}"
    DEPENDS rewrite.sed "${csrc}/${name}"
    VERBATIM)
  list(APPEND copies "${CMAKE_CURRENT_BINARY_DIR}/${name}")
endforeach()

# The sanitisers' handlers are in src/threads.cpp. nvcc includes cuda_runtime.h unasked.
set(kernels ${copies})
list(FILTER kernels INCLUDE REGEX "\\.cu$")
set(checks -fsanitize=alignment,bounds-strict -ftrivial-auto-var-init=pattern)
set_source_files_properties(${kernels} PROPERTIES
  LANGUAGE CXX
  COMPILE_OPTIONS "-xc++;-includecuda_runtime.h;-O1;-fno-strict-aliasing;-Wno-unknown-pragmas;${checks}")

file(GLOB own CONFIGURE_DEPENDS src/*.cpp)
set_source_files_properties(src/blas.cpp src/warp.cpp PROPERTIES COMPILE_OPTIONS -O3)

add_library(godali_emulator MODULE ${own} ${copies})
target_include_directories(godali_emulator PRIVATE include "${CMAKE_CURRENT_BINARY_DIR}" "${csrc}")
target_compile_options(godali_emulator PRIVATE -O2 -g1 -march=native -Wall -Wextra)
target_link_options(godali_emulator PRIVATE -Wl,--no-undefined "-Wl,--version-script=${csrc}/cuda/exports.map")
target_link_libraries(godali_emulator PRIVATE ${CMAKE_DL_LIBS} pthread)
