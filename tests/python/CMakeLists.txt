# Python would lack a sanitizer's runtime.
if(NOT JETFUSE_SANITIZE)
  add_folder_tests(${CMAKE_CURRENT_SOURCE_DIR})
endif()
