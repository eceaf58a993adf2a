# Builds libgodali_mpi.so and, if asked, libgodali_nccl.so. `make mpi` and `make nccl` run this.
cmake_minimum_required(VERSION 4.4)
set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build")
project(godali_ranks LANGUAGES CXX)

option(GODALI_NCCL "Build the NCCL library in place of the MPI one" OFF)
option(GODALI_STRICT "Fail on any warning" ON)

if(GODALI_NCCL)
  enable_language(CUDA)
  find_package(CUDAToolkit 13 REQUIRED)
  set(homes $ENV{NCCL_HOME} ${CUDAToolkit_LIBRARY_ROOT} ${CUDAToolkit_BIN_DIR}/..)
  find_path(NCCL_INCLUDE_DIR nccl.h HINTS ${homes} PATH_SUFFIXES include REQUIRED)
  find_library(NCCL_LIBRARY nccl HINTS ${homes} PATH_SUFFIXES lib lib64 REQUIRED)
  set(library godali_nccl)
  add_library(${library} SHARED src/nccl.cu)
  target_include_directories(${library} SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_compile_options(${library} PRIVATE -Xcompiler=-Wall,-Wextra)
  target_link_libraries(${library} PRIVATE ${NCCL_LIBRARY})
  # CMake takes the toolkit's folder for one that the loader searches, so it must be named.
  cmake_path(GET NCCL_LIBRARY PARENT_PATH folder)
  target_link_options(${library} PRIVATE LINKER:-rpath,${folder})
else()
  set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Only MPI's C interface is used")
  find_package(MPI 3.0 REQUIRED COMPONENTS CXX)
  set(library godali_mpi)
  add_library(${library} SHARED src/mpi.cpp)
  target_compile_options(${library} PRIVATE -Wall -Wextra)
  target_link_libraries(${library} PRIVATE MPI::MPI_CXX)
endif()

set_target_properties(${library} PROPERTIES
  CXX_STANDARD 23
  CXX_SCAN_FOR_MODULES OFF
  CXX_VISIBILITY_PRESET hidden
  CUDA_STANDARD 20
  CUDA_VISIBILITY_PRESET hidden
  CUDA_RUNTIME_LIBRARY Static
  COMPILE_WARNING_AS_ERROR ${GODALI_STRICT})
target_include_directories(${library} PRIVATE ..)
target_link_options(${library} PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
