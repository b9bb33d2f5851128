add_library(runtime_test_support STATIC kernels.c surroundings.c)
target_link_libraries(runtime_test_support PUBLIC test_common)

find_path(CUDA_HEADERS nvrtc.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
file(GLOB programs CONFIGURE_DEPENDS test_*.c)
if(NOT CUDA_HEADERS)
  list(FILTER programs EXCLUDE REGEX "test_cuda_api")
endif()
foreach(program ${programs})
  get_filename_component(name ${program} NAME_WE)
  add_executable(${name} ${program})
  target_link_libraries(${name} PRIVATE runtime_test_support)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

target_include_directories(runtime_test_support SYSTEM PUBLIC ${DLPACK_INCLUDE_DIR})
add_python_test(test_installations.py)
if(NOT JETFUSE_SANITIZE) # its time goes into NVIDIA's compiler
  add_python_test(test_oldest_nvrtc.py)
endif()

if(CUDA_HEADERS)
  target_include_directories(test_cuda_api SYSTEM PRIVATE ${CUDA_HEADERS})
endif()

foreach(name malloc calloc realloc posix_memalign free pthread_create open openat read write close
             fstat mkdir mkdtemp renameat fdopendir memfd_create pipe2 posix_spawn)
  target_link_options(test_faults PRIVATE LINKER:--wrap=${name})
endforeach()

# ThreadSanitizer excludes the other sanitizers, so it gets its own copy of the engine, which the
# linker takes before the one in test_common. It cannot start under every kernel's address layout.
if(NOT JETFUSE_SANITIZE)
  include(CheckCSourceRuns)
  set(CMAKE_REQUIRED_FLAGS -fsanitize=thread)
  check_c_source_runs("int main(void) { return 0; }" THREAD_SANITIZER_RUNS)
endif()
if(THREAD_SANITIZER_RUNS AND NOT JETFUSE_SANITIZE)
  file(GLOB_RECURSE engine CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.c)
  list(FILTER engine INCLUDE REGEX "/src/(support|ir|fuse|codegen|runtime)/[a-z_/]*\\.c$")
  add_executable(test_threads_sanitized test_threads.c ${engine})
  set_target_properties(test_threads_sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_include_directories(test_threads_sanitized PRIVATE ${XXHASH_INCLUDE_DIR})
  target_compile_options(test_threads_sanitized PRIVATE -fsanitize=thread -O0 -g1)
  target_link_options(test_threads_sanitized PRIVATE -fsanitize=thread)
  target_link_libraries(test_threads_sanitized PRIVATE runtime_test_support)
  add_test(NAME test_threads_sanitized COMMAND test_threads_sanitized)
endif()
