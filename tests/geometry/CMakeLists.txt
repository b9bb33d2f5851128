add_folder_tests(${CMAKE_CURRENT_SOURCE_DIR} lang_test_common)
