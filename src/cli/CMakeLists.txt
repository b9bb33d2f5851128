file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
add_executable(jetfuse_cli ${cli_sources})
target_include_directories(jetfuse_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(jetfuse_cli PRIVATE jetfuse_io m)
set_target_properties(jetfuse_cli PROPERTIES OUTPUT_NAME jetfuse EXPORT_NAME cli
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
if(JETFUSE_INSTALL)
  install(TARGETS jetfuse_cli)
endif()
