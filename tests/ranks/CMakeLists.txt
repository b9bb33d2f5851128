# Python, and hosts that mpicc builds, would lack a sanitizer's runtime.
if(NOT JETFUSE_SANITIZE)
  add_folder_tests(${CMAKE_CURRENT_SOURCE_DIR})
  # Ranks that must take turns with another test spend their time waiting for one another.
  set_tests_properties(test_ranks.py PROPERTIES PROCESSORS 2)
endif()
