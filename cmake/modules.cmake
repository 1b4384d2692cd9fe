add_library(archcast_warnings INTERFACE)
target_compile_options(archcast_warnings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wno-missing-field-initializers;-Wno-sign-compare;$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>;$<$<BOOL:${ARCHCAST_WERROR}>:-Werror>>")

# Sets OUT to whether FILE includes LibTorch, itself or through the project's headers.
function(archcast_includes_torch file out)
  get_property(known GLOBAL PROPERTY "torch:${file}")
  if("${known}" STREQUAL "")
    set(known FALSE)
    file(STRINGS ${file} lines REGEX "^#include ")
    foreach(line IN LISTS lines)
      if(line MATCHES "<(torch|ATen|c10)/")
        set(known TRUE)
      elseif(NOT known AND line MATCHES "\"(.+\\.hpp)\"")
        archcast_includes_torch(${PROJECT_SOURCE_DIR}/src/${CMAKE_MATCH_1} known)
      endif()
    endforeach()
    set_property(GLOBAL PROPERTY "torch:${file}" ${known})
  endif()
  set(${out} ${known} PARENT_SCOPE)
endfunction()

# Marks sources that Highway compiles once for each instruction set. Vectors whose size is unknown when compiling have
# no operators, and Highway's other targets here would only add build time.
function(archcast_simd_sources)
  set_source_files_properties(${ARGN} PROPERTIES SKIP_PRECOMPILE_HEADERS ON COMPILE_DEFINITIONS
    "HWY_DISABLED_TARGETS=(HWY_ALL_SVE|HWY_RVV|HWY_SSSE3|HWY_SSE4|HWY_AVX3_DL|HWY_AVX3_ZEN4|HWY_AVX3_SPR|HWY_AVX10_2)")
endfunction()

# Fails if FILE, which lies outside the module space, could tell one family of spaces from another. It must ask what a
# space or an architecture has instead. An importer may know the space of its own format.
function(archcast_refuse_space_families file)
  file(STRINGS ${file} lines REGEX "#include \"space/[a-z0-9]+/|_cast<(const )?space::[A-Za-z]*Space|(space|spec)(\\(\\))?(\\.|->)name(\\(\\))? [!=]= (\"|space::)")
  if(lines AND NOT file MATCHES "/src/(space|io/importers)/")
    message(FATAL_ERROR "${file} asks which space it has: ${lines}")
  endif()
endfunction()

# archcast_module(NAME [TORCH] [USES modules...] [SEES modules...] [EXCEPT path] [PUBLIC libraries...] [PRIVATE libraries...])
# Builds src/NAME and its subfolders. It may include the headers of a module that it SEES, but does not link to that.
# Configuring fails if a file there includes a module that NAME doesn't use, or LibTorch without TORCH:
# a conda prefix has one include folder for all packages, so the compiler would not notice.
function(archcast_module name)
  cmake_parse_arguments(PARSE_ARGV 1 arg TORCH EXCEPT "USES;SEES;PUBLIC;PRIVATE")
  set(visible ${name} ${arg_SEES})
  foreach(module IN LISTS arg_USES)
    get_target_property(inherited archcast_${module} ARCHCAST_VISIBLE)
    list(APPEND visible ${inherited})
  endforeach()

  file(GLOB_RECURSE files ${PROJECT_SOURCE_DIR}/src/${name}/*.[ch]pp)
  foreach(file IN LISTS files)
    # A file added to a folder changes its time stamp, which makes the build configure again.
    cmake_path(GET file PARENT_PATH folder)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folder})
    archcast_refuse_space_families(${file})
    archcast_includes_torch(${file} torch)
    if(torch AND NOT arg_TORCH)
      message(FATAL_ERROR "${file} includes LibTorch, which the module ${name} may not use")
    endif()
    file(STRINGS ${file} lines REGEX "^#include \"")
    foreach(line IN LISTS lines)
      if(line MATCHES "\"([a-z]+)/" AND NOT CMAKE_MATCH_1 IN_LIST visible)
        message(FATAL_ERROR "${file} includes the module ${CMAKE_MATCH_1}, which ${name} does not use")
      endif()
    endforeach()
  endforeach()

  list(FILTER files INCLUDE REGEX "\\.cpp$")
  if(arg_EXCEPT)
    list(FILTER files EXCLUDE REGEX "/src/${name}/${arg_EXCEPT}")
  endif()
  list(TRANSFORM arg_USES PREPEND archcast_)
  add_library(archcast_${name} STATIC ${files})
  set_target_properties(archcast_${name} PROPERTIES ARCHCAST_VISIBLE "${visible}")
  target_include_directories(archcast_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(archcast_${name} PUBLIC ${arg_USES} ${arg_PUBLIC} PRIVATE ${arg_PRIVATE} archcast_warnings)
  if(arg_TORCH)
    archcast_use_torch(archcast_${name})
  endif()
endfunction()
