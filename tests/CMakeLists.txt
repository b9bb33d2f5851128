file(GLOB common CONFIGURE_DEPENDS common/*.c)
add_library(test_common STATIC ${common} $<TARGET_OBJECTS:jetfuse_objects>)
target_include_directories(test_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(test_common PUBLIC SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                                              TEST_CACHE_DIR="${CMAKE_CURRENT_BINARY_DIR}/cache")
target_link_libraries(test_common PUBLIC jetfuse_objects PkgConfig::CMOCKA)

# add_python_test(FILE) runs a pytest file. It finds the command as $JETFUSE and all else that was
# built under $JETFUSE_BUILD.
function(add_python_test file)
  get_filename_component(name ${file} NAME_WE)
  get_filename_component(file ${file} ABSOLUTE)
  add_test(NAME ${name}.py COMMAND Python3::Interpreter -B -m pytest -q ${file})
  set(environment JETFUSE_BUILD=${PROJECT_BINARY_DIR})
  if(TARGET jetfuse_cli)
    list(APPEND environment JETFUSE=$<TARGET_FILE:jetfuse_cli>)
  endif()
  set_tests_properties(${name}.py PROPERTIES ENVIRONMENT "${environment}")
endfunction()

# Each test_NAME.c of the folder is a cmocka program, and each test_NAME.py is for pytest.
# Further arguments are libraries for the programs.
function(add_folder_tests folder)
  file(GLOB programs CONFIGURE_DEPENDS ${folder}/test_*.c)
  foreach(program ${programs})
    get_filename_component(name ${program} NAME_WE)
    add_executable(${name} ${program})
    target_link_libraries(${name} PRIVATE ${ARGN} test_common)
    add_test(NAME ${name} COMMAND ${name})
  endforeach()
  file(GLOB scripts CONFIGURE_DEPENDS ${folder}/test_*.py)
  foreach(script ${scripts})
    add_python_test(${script})
  endforeach()
endfunction()

# A folder that needs more than that has its own list.
file(GLOB folders CONFIGURE_DEPENDS LIST_DIRECTORIES true *)
foreach(folder ${folders})
  if(EXISTS ${folder}/CMakeLists.txt)
    add_subdirectory(${folder})
  else()
    add_folder_tests(${folder})
  endif()
endforeach()
