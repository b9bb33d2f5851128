# A stand-in for the NVIDIA driver and NVRTC, which runs CUDA source on the host. Any program that
# uses jetfuse takes it for a GPU when both of these name the library:
#
#   export JETFUSE_CUDA_DRIVER=$PWD/build/tests/standin/libstandin.so
#   export JETFUSE_NVRTC=$JETFUSE_CUDA_DRIVER
#
# C tests call open_backend() of common/backends.h instead. More variables, with their defaults:
#
#   STANDIN_SM=90  STANDIN_PROCESSORS=3  STANDIN_SHARED_KIB=(that of the sm)  STANDIN_MEMORY_MIB=4096
#   STANDIN_SEED=1                the order in which blocks and threads run
#   STANDIN_OPTIMIZE=-O1          for the host compiler; -O0 builds sooner and runs slower
#   STANDIN_CACHE=(in the build)  the folder of host builds
#   STANDIN_DRIVER_VERSION=13000  STANDIN_INIT_ERROR=0  STANDIN_GPUS=1
#
# In a build with ASan the kernels have it too. Otherwise an array ends at a page that faults.
set(kernel_flags "-fsanitize=alignment -fsanitize-undefined-trap-on-error")
if(JETFUSE_SANITIZE MATCHES "address")
  set(kernel_flags "-fsanitize=${JETFUSE_SANITIZE} -fno-sanitize-recover=all -g1")
  if(CMAKE_C_COMPILER_ID MATCHES Clang) # these two checks need the C++ library
    string(APPEND kernel_flags " -fno-sanitize=function,vptr")
  endif()
  # As JETFUSE_CC, this gives the CPU's kernels ASan too.
  set(compiler ${CMAKE_CURRENT_BINARY_DIR}/sanitizing-cc)
  file(CONFIGURE OUTPUT ${compiler}
       CONTENT "#!/bin/sh\nexec '${CMAKE_C_COMPILER}' \"$@\" -fsanitize=address -O1 -g1\n")
  file(CHMOD ${compiler} PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
  target_compile_definitions(test_common PRIVATE SANITIZING_COMPILER="${compiler}")
endif()

set(borrowed runtime/cpu/process.c runtime/files.c runtime/threads.c fuse/target.c support/convert.c
             support/error.c support/hash.c support/base.c)
list(TRANSFORM borrowed PREPEND ${PROJECT_SOURCE_DIR}/src/)
add_library(standin MODULE build.c driver.c fibers.c memory.c nvrtc.c nvtx.c streams.c ${borrowed})
target_include_directories(standin PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src
                                           ${XXHASH_INCLUDE_DIR})
target_compile_definitions(
  standin PRIVATE HOST_COMPILER="${CMAKE_C_COMPILER}" KERNEL_FLAGS="${kernel_flags}"
                  SHIM_DIR="${CMAKE_CURRENT_SOURCE_DIR}" CACHE_DIR="${CMAKE_CURRENT_BINARY_DIR}/cache")
# Sanitizers cannot follow the switches between fibers, and it is the kernels that are on trial.
target_compile_options(standin PRIVATE -O2 -fno-sanitize=all)
target_link_options(standin PRIVATE -Wl,-Bsymbolic)
target_link_libraries(standin PRIVATE m ${CMAKE_DL_LIBS} pthread)
file(CREATE_LINK libstandin.so ${CMAKE_CURRENT_BINARY_DIR}/libnvtx3interop.so.1 SYMBOLIC)

add_dependencies(test_common standin)
target_compile_definitions(test_common PUBLIC STANDIN_LIBRARY="$<TARGET_FILE:standin>")
