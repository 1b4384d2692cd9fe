# The Python package. Its extension finds archcast's other libraries, and the shipped models, from where it really lies.
# So in a wheel they are all in the package's folder, and elsewhere that folder has a link to the extension.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_DIR
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(archcast_python STABLE_ABI NB_SUPPRESS_WARNINGS NB_DOMAIN archcast ${PROJECT_SOURCE_DIR}/src/python/module.cpp
  ${PROJECT_SOURCE_DIR}/src/python/studies.cpp)
target_link_libraries(archcast_python PRIVATE archcast_api archcast_warnings)
target_link_options(archcast_python PRIVATE LINKER:--as-needed)
add_dependencies(archcast_python archcast)
get_target_property(ending archcast_python SUFFIX)
set(sources ${PROJECT_SOURCE_DIR}/src/python)

if(SKBUILD)
  set_target_properties(archcast_python PROPERTIES OUTPUT_NAME _core)
  set_target_properties(archcast_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS archcast_python archcast archcast_onnx DESTINATION archcast COMPONENT wheel)
  install(DIRECTORY configs datasets models DESTINATION archcast/share COMPONENT wheel PATTERN "*.pt" EXCLUDE)
  install(DIRECTORY ${sources}/archcast DESTINATION . COMPONENT wheel PATTERN __pycache__ EXCLUDE)
  install(FILES ${sources}/_archcast_command.py DESTINATION . COMPONENT wheel)
  return()
endif()

# Outside a wheel, only libonnx and libprotobuf get private copies.
find_program(PATCHELF patchelf REQUIRED)
get_target_property(libraries protobuf::libprotobuf LOCATION)
cmake_path(GET libraries PARENT_PATH libraries)
set_target_properties(archcast_onnx PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN;${libraries}")
add_custom_command(TARGET archcast_onnx POST_BUILD VERBATIM
  COMMAND ${CMAKE_COMMAND} -E env NM=${CMAKE_NM} PATCHELF=${PATCHELF} ${PROJECT_SOURCE_DIR}/cmake/private_protobuf.sh
    $<TARGET_FILE:archcast_onnx> $<TARGET_FILE:ONNX::onnx> $<TARGET_FILE:protobuf::libprotobuf>)
install(PROGRAMS ${PROJECT_BINARY_DIR}/libarchcast_private_onnx.so ${PROJECT_BINARY_DIR}/libarchcast_private_protobuf.so
  DESTINATION lib)

set_target_properties(archcast_python PROPERTIES PREFIX lib INSTALL_RPATH_USE_LINK_PATH ON)
set(extension libarchcast_python${ending})

# In a build folder, python/ is the place for PYTHONPATH.
set(package ${PROJECT_BINARY_DIR}/python/archcast)
file(REMOVE_RECURSE ${package})
file(MAKE_DIRECTORY ${package})
file(GLOB files LIST_DIRECTORIES false ${sources}/archcast/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources}/archcast)
foreach(file IN LISTS files ITEMS ${PROJECT_BINARY_DIR}/archcast)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_BINARY_DIR}/${extension} ${package}/_core${ending} SYMBOLIC)
file(CREATE_LINK ${sources}/_archcast_command.py ${PROJECT_BINARY_DIR}/python/_archcast_command.py SYMBOLIC)

set(site lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages)
install(TARGETS archcast_python DESTINATION lib)
install(DIRECTORY ${sources}/archcast DESTINATION ${site} PATTERN __pycache__ EXCLUDE)
install(FILES ${sources}/_archcast_command.py DESTINATION ${site})
install(CODE "
  set(package \"\$ENV{DESTDIR}\${CMAKE_INSTALL_PREFIX}/${site}/archcast\")
  file(CREATE_LINK ../../../${extension} \"\${package}/_core${ending}\" SYMBOLIC)
  file(CREATE_LINK ../../../../bin/archcast \"\${package}/archcast\" SYMBOLIC)")
