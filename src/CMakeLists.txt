include(${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
# The second place is for pip's builds: see pyproject.toml.
find_path(XXHASH_INCLUDE_DIR xxhash.h PATH_SUFFIXES pyarrow/include/arrow/vendored/xxhash)
if(NOT XXHASH_INCLUDE_DIR)
  message(FATAL_ERROR "jetfuse needs xxhash.h to build (Debian: libxxhash-dev)")
endif()
find_package(Threads REQUIRED)
set(c_library m ${CMAKE_DL_LIBS} ${CMAKE_THREAD_LIBS_INIT})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS support/*.c ir/*.c api/*.c model/*.c
     fuse/*.c codegen/*.c runtime/*.c train/*.c export/*.c lang/*.c)
file(GLOB device_code CONFIGURE_DEPENDS ir/scalar_ops.h codegen/device/* codegen/*/device/*
     runtime/cuda/*.cu export/device/*)
jetfuse_embed(embedded_code ${device_code})

# Tests link these objects directly, to reach what the library hides.
add_library(jetfuse_objects OBJECT ${sources} ${embedded_code})
target_include_directories(jetfuse_objects PUBLIC ${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}
                           PRIVATE ${XXHASH_INCLUDE_DIR})
target_link_libraries(jetfuse_objects PUBLIC ${c_library})

jetfuse_library(jetfuse jetfuse jetfuse_objects)
target_link_libraries(jetfuse PRIVATE ${c_library})
target_link_libraries(jetfuse_static PRIVATE ${c_library})
jetfuse_pkg_config(jetfuse "${PROJECT_DESCRIPTION}" "" "-lm -ldl -lpthread")

add_subdirectory(io)
add_subdirectory(cli)
