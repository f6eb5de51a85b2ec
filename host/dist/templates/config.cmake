# moonwire::moonwire  the shared library, or the static one where there is no other
# moonwire::static    the static library
# moonwire::lua_api   the shared library that also exports Lua's API, with Lua's headers
# moonwire::plugin    only the headers, for a plugin
# moonwire::command   the `moonwire` command, for `moonwire gen` in a build
if(TARGET moonwire::plugin)
  return()
endif()

function(_moonwire_add_shared root name library import)
  add_library(moonwire::${name} SHARED IMPORTED)
  set_target_properties(moonwire::${name} PROPERTIES
    IMPORTED_LOCATION "${root}/${library}" INTERFACE_LINK_LIBRARIES moonwire::plugin)
  if(import)
    set_target_properties(moonwire::${name} PROPERTIES IMPORTED_IMPLIB "${root}/${import}")
  endif()
endfunction()

function(_moonwire_add_targets)
  get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
  add_library(moonwire::plugin INTERFACE IMPORTED)
  set_target_properties(moonwire::plugin PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${root}/include")

  # rustc's list is for a linker's command line. CMake wants a framework as one item, and chooses MSVC's C runtime itself.
  string(REGEX MATCHALL "-framework [^ ]+|[^ ]+" system "@SYSTEM_LIBRARIES@")
  list(FILTER system EXCLUDE REGEX "^/defaultlib")
  add_library(moonwire::static STATIC IMPORTED)
  set_target_properties(moonwire::static PROPERTIES
    IMPORTED_LOCATION "${root}/@STATIC@" INTERFACE_LINK_LIBRARIES "moonwire::plugin;${system}")

  if("@SHARED@" STREQUAL "")
    add_library(moonwire::moonwire INTERFACE IMPORTED)
    set_target_properties(moonwire::moonwire PROPERTIES INTERFACE_LINK_LIBRARIES moonwire::static)
  else()
    _moonwire_add_shared("${root}" moonwire "@SHARED@" "@IMPORT@")
    _moonwire_add_shared("${root}" lua_api "@LUA_API_SHARED@" "@LUA_API_IMPORT@")
    set_target_properties(moonwire::lua_api PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${root}/lua-api/include")
  endif()

  if(EXISTS "${root}/bin/moonwire${CMAKE_EXECUTABLE_SUFFIX}")
    add_executable(moonwire::command IMPORTED)
    set_target_properties(moonwire::command PROPERTIES IMPORTED_LOCATION "${root}/bin/moonwire${CMAKE_EXECUTABLE_SUFFIX}")
  endif()
endfunction()

_moonwire_add_targets()
