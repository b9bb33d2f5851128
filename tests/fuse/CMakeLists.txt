# The linker sends the engine's calls of these functions through spy.c.
add_library(plan_spy STATIC spy.c subject.c)
target_link_libraries(plan_spy PUBLIC test_common)
foreach(name module_generate module_dump layout_create emit_module)
  target_link_options(plan_spy INTERFACE LINKER:--wrap=${name},--undefined=__wrap_${name})
endforeach()

add_folder_tests(${CMAKE_CURRENT_SOURCE_DIR} plan_spy)
target_link_options(test_plan_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)

# These objects count their basic blocks, and take the place of those in test_common. Sanitizers
# would only make the count slow.
if(JETFUSE_SANITIZE)
  set_tests_properties(test_plan_scaling PROPERTIES DISABLED ON)
else()
  file(GLOB_RECURSE planner CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/fuse/*.c
       ${PROJECT_SOURCE_DIR}/src/codegen/*.c)
  add_library(counted_planner OBJECT ${planner})
  set_target_properties(counted_planner PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(counted_planner PRIVATE jetfuse_objects)
  target_compile_options(counted_planner PRIVATE -fsanitize-coverage=trace-pc -O0)
  target_link_libraries(test_plan_scaling PRIVATE counted_planner)
endif()
target_link_options(test_plan_scaling PRIVATE LINKER:--wrap=calloc)
