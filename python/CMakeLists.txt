# The Python package. pip installs the component `python` of this build beside the package's sources.
add_library(jetfuse_python MODULE bridge.c)
target_include_directories(jetfuse_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(jetfuse_python PRIVATE jetfuse)

if(SKBUILD)
  # A wheel holds no symbolic links, so each library's file has the name that the loader asks for.
  set_target_properties(jetfuse jetfuse_io PROPERTIES VERSION ${PROJECT_VERSION_MAJOR})
  install(TARGETS jetfuse jetfuse_io jetfuse_python jetfuse_cli
          RUNTIME DESTINATION jetfuse/lib COMPONENT python
          LIBRARY DESTINATION jetfuse/lib COMPONENT python NAMELINK_SKIP)
  return()
endif()

# Otherwise the package is laid out as links, for PYTHONPATH=build/python.
set(package ${CMAKE_CURRENT_BINARY_DIR}/jetfuse)
file(MAKE_DIRECTORY ${package}/lib)
file(GLOB modules CONFIGURE_DEPENDS jetfuse/*.py*)
foreach(module ${modules})
  get_filename_component(name ${module} NAME)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()
set(link ${CMAKE_COMMAND} -E create_symlink)
add_custom_target(
  python_package ALL
  COMMAND ${link} $<TARGET_FILE:jetfuse> $<TARGET_SONAME_FILE_NAME:jetfuse>
  COMMAND ${link} $<TARGET_FILE:jetfuse_io> $<TARGET_SONAME_FILE_NAME:jetfuse_io>
  COMMAND ${link} $<TARGET_FILE:jetfuse_python> $<TARGET_FILE_NAME:jetfuse_python>
  COMMAND ${link} $<TARGET_FILE:jetfuse_cli> $<TARGET_FILE_NAME:jetfuse_cli>
  WORKING_DIRECTORY ${package}/lib
  VERBATIM)

# Rewrites jetfuse/_operations.pyi from the library's tables.
find_package(Python3 QUIET COMPONENTS Interpreter)
add_custom_target(
  python_stubs
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR} ${Python3_EXECUTABLE} -B -P
          ${CMAKE_CURRENT_SOURCE_DIR}/write_stubs.py
  DEPENDS python_package
  VERBATIM)
