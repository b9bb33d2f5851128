add_library(train_test_common STATIC rig.c)
target_link_libraries(train_test_common PUBLIC io_test_common)
add_folder_tests(${CMAKE_CURRENT_SOURCE_DIR} train_test_common)
target_link_options(test_trainer_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)

# Beside the stand-in for NVRTC, where jetfuse looks first, stand-ins for cuBLAS and cuSOLVER.
find_path(CUSOLVER_HEADERS cusolverDn.h HINTS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include)
if(CUSOLVER_HEADERS)
  add_library(standin_algebra MODULE standin_algebra.c)
  target_include_directories(standin_algebra SYSTEM PRIVATE ${CUSOLVER_HEADERS})
  target_link_libraries(standin_algebra PRIVATE m ${CMAKE_DL_LIBS})
  target_compile_definitions(standin_algebra PRIVATE STANDIN_LIBRARY="$<TARGET_FILE:standin>")
  set_target_properties(standin_algebra PROPERTIES C_VISIBILITY_PRESET default)
  foreach(name libcublas.so.13 libcusolver.so.12)
    add_custom_command(TARGET standin_algebra POST_BUILD COMMAND ${CMAKE_COMMAND} -E create_symlink
                       $<TARGET_FILE:standin_algebra> $<TARGET_FILE_DIR:standin>/${name})
  endforeach()
  add_dependencies(test_gpu_training standin_algebra)
  target_compile_definitions(test_gpu_training PRIVATE HAS_STANDIN_ALGEBRA)
endif()

# They start first, so that no processor is left waiting for them at the end.
set_tests_properties(test_examples.py test_residuals PROPERTIES COST 100)
