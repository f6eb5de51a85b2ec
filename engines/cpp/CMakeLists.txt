cmake_minimum_required(VERSION 3.21)
project(bounce CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)

find_package(moonwire CONFIG REQUIRED)

add_executable(host host.cpp)
target_link_libraries(host PRIVATE moonwire::moonwire)
if(WIN32)
  add_custom_command(TARGET host POST_BUILD
    COMMAND ${CMAKE_COMMAND} -E copy_if_different $<TARGET_RUNTIME_DLLS:host> $<TARGET_FILE_DIR:host>
    COMMAND_EXPAND_LISTS)
endif()

add_executable(host_static EXCLUDE_FROM_ALL host.cpp)
target_link_libraries(host_static PRIVATE moonwire::static)

# It is built straight into the drop folder. The generator expression keeps Visual Studio from adding a subfolder.
add_library(physics MODULE physics.cpp)
target_link_libraries(physics PRIVATE moonwire::plugin)
set_target_properties(physics PROPERTIES
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY "$<1:${CMAKE_BINARY_DIR}/plugins>")
