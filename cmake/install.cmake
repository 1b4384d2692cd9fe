include(CMakePackageConfigHelpers)

set_target_properties(archcast archcast_library archcast_onnx PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS archcast DESTINATION bin)
install(TARGETS archcast_onnx DESTINATION lib)
if(TARGET archcast_backend)
  set_target_properties(archcast_backend PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS archcast_backend DESTINATION lib)
endif()
install(DIRECTORY configs datasets docs examples models DESTINATION share/archcast)
install(FILES LICENSE README.md DESTINATION share/archcast)

# The library's interface has only standard types, so its users need find no other package.
install(TARGETS archcast_library EXPORT archcast DESTINATION lib)
install(DIRECTORY include/archcast DESTINATION include)
install(EXPORT archcast NAMESPACE archcast:: FILE archcastConfig.cmake DESTINATION lib/cmake/archcast)
write_basic_package_version_file(${PROJECT_BINARY_DIR}/archcastConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/archcastConfigVersion.cmake DESTINATION lib/cmake/archcast)
