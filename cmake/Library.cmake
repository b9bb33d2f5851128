include(GNUInstallDirs)

# Installed programs and libraries find libjetfuse wherever the prefix is moved to.
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
list(APPEND CMAKE_INSTALL_RPATH $ORIGIN $ORIGIN/${bin_to_lib})

# jetfuse_library(NAME ALIAS OBJECTS) makes an object library into libNAME.so and libNAME.a, and
# installs both. Their targets are NAME and NAME_static, or jetfuse::ALIAS and jetfuse::ALIAS_static.
function(jetfuse_library name alias objects)
  add_library(${name} SHARED $<TARGET_OBJECTS:${objects}>)
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})

  # An archive hides nothing, and internal names such as `add` would clash with a host's. So it
  # holds one partly linked object, in which hidden symbols are made local.
  set(merged ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  set_target_properties(${objects} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  add_custom_command(
    OUTPUT ${merged}
    COMMAND ${CMAKE_LINKER} -r -o ${merged} $<TARGET_OBJECTS:${objects}>
    COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged}
    DEPENDS ${objects} $<TARGET_OBJECTS:${objects}>
    COMMAND_EXPAND_LISTS VERBATIM)
  add_library(${name}_static STATIC ${merged})

  foreach(suffix "" _static)
    set_target_properties(${name}${suffix} PROPERTIES
                          OUTPUT_NAME ${name} EXPORT_NAME ${alias}${suffix} LINKER_LANGUAGE C)
    target_include_directories(${name}${suffix} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                               $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    add_library(jetfuse::${alias}${suffix} ALIAS ${name}${suffix})
    if(JETFUSE_INSTALL)
      install(TARGETS ${name}${suffix} EXPORT jetfuse)
    endif()
  endforeach()
endfunction()

# jetfuse_pkg_config(NAME DESCRIPTION REQUIRES LIBRARIES) installs NAME.pc. LIBRARIES are the
# linker flags that a static link adds.
function(jetfuse_pkg_config name description requires libraries)
  if(NOT JETFUSE_INSTALL)
    return()
  endif()
  set(folder ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
  file(RELATIVE_PATH to_include ${folder} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/library.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
