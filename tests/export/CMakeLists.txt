add_folder_tests(${CMAKE_CURRENT_SOURCE_DIR})
target_link_options(test_export_calls PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
