# Builds libgodali_cuda.so, the CUDA back end that godali loads at run time. `make cuda` runs this.
cmake_minimum_required(VERSION 4.4)

# Machine code for Ampere and Hopper, and PTX that the driver compiles for newer cards.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90)
endif()
set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
project(godali_cuda LANGUAGES CXX CUDA)
find_package(CUDAToolkit 13 REQUIRED)

option(GODALI_STRICT "Fail on any warning, register spill or use of local memory" ON)

file(GLOB sources CONFIGURE_DEPENDS csrc/cuda/*.cu)
set(exports ${PROJECT_SOURCE_DIR}/csrc/cuda/exports.map)
add_library(godali_cuda SHARED ${sources})
set_target_properties(godali_cuda PROPERTIES
  CUDA_STANDARD 20 # the newest of nvcc 13.0
  CUDA_STANDARD_REQUIRED ON
  CUDA_VISIBILITY_PRESET hidden
  CUDA_RUNTIME_LIBRARY Static
  LINK_DEPENDS ${exports})
target_include_directories(godali_cuda PRIVATE csrc)
# Subnormal floats count as 0, as they do on the CPU.
target_compile_options(godali_cuda PRIVATE
  -ftz=true -lineinfo -Xcompiler=-Wall,-Wextra -Xptxas=-warn-spills,-warn-lmem-usage)
if(GODALI_STRICT)
  target_compile_options(godali_cuda PRIVATE --Werror=all-warnings -Xcompiler=-Werror -Xptxas=-Werror)
endif()
target_link_libraries(godali_cuda PRIVATE CUDA::cublasLt CUDA::cusolver ${CMAKE_DL_LIBS})
# CMake takes the toolkit's folder for one that the loader searches, so it must be named.
target_link_options(godali_cuda PRIVATE
  LINKER:--version-script=${exports} LINKER:--no-undefined LINKER:-rpath,${CUDAToolkit_LIBRARY_DIR})
