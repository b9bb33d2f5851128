# The same program as it was built then, and as it would be rebuilt today.
foreach(name test_old_binary test_old_source)
  add_executable(${name} host.c)
  target_link_libraries(${name} PRIVATE jetfuse_io m)
  add_test(NAME ${name} COMMAND ${name})
endforeach()
target_include_directories(test_old_binary BEFORE PRIVATE 0.1.0/include)
set_target_properties(test_old_binary PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_python_test(test_release.py)
