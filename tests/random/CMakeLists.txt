file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(random_graphs ${sources})
target_link_libraries(random_graphs PRIVATE plan_spy)
target_link_options(random_graphs PRIVATE LINKER:--as-needed,--wrap=function_create)

set(devices interpreter cpu standin)
set(seeds 0:50 0:8 30:34)
set(more_seeds 50:200 8:30 34:42)
foreach(device first more IN ZIP_LISTS devices seeds more_seeds)
  add_test(NAME random_${device} COMMAND random_graphs --device ${device} --seeds ${first})
  add_test(NAME random_more_${device} COMMAND random_graphs --device ${device} --seeds ${more})
endforeach()
foreach(device cpu standin cuda)
  add_test(NAME random_forced_${device}
           COMMAND random_graphs --device ${device} --force --seeds 54:58)
endforeach()

add_test(NAME random_budgets COMMAND random_graphs --family all --budget --seeds 0:40)
add_test(NAME random_families_interpreter
         COMMAND random_graphs --family all --device interpreter --seeds 0:20)
if(NOT JETFUSE_SANITIZE)
  add_test(NAME random_families_cpu COMMAND random_graphs --family all --seeds 0:10)
endif()
add_test(NAME random_families_gpu COMMAND random_graphs --family all --device cuda --seeds 0:30)
add_test(NAME random_gpu COMMAND random_graphs --device cuda --seeds 0:30)
add_test(NAME random_halves_gpu COMMAND random_graphs --device cuda --halves --seeds 1:60 --step 2)
set_tests_properties(random_gpu random_halves_gpu random_forced_cuda random_families_gpu
                     PROPERTIES SKIP_RETURN_CODE 77)
