add_folder_tests(${CMAKE_CURRENT_SOURCE_DIR} lang_test_common)

# Their statistics are slow under sanitizers, and the random shapes reach the same code.
if(JETFUSE_SANITIZE)
  set_tests_properties(test_shape_draws.py test_shape_distances.py test_shape_examples.py
                       PROPERTIES DISABLED ON)
endif()
