# The linker sends the engine's calls of these functions through spy.c.
add_library(plan_spy STATIC spy.c subject.c)
target_link_libraries(plan_spy PUBLIC test_common)
foreach(name module_generate module_dump layout_create emit_module)
  target_link_options(plan_spy INTERFACE LINKER:--wrap=${name},--undefined=__wrap_${name})
endforeach()

add_folder_tests(${CMAKE_CURRENT_SOURCE_DIR} plan_spy)
target_link_options(test_plan_memory PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
