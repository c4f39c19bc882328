# For FetchContent and add_subdirectory. The Makefile does the building, outside the source tree.
cmake_minimum_required(VERSION 3.14)
project(instrtime C)
include(GNUInstallDirs)
include(cmake/instrtimeTargets.cmake)

option(INSTRTIME_SHARED "Make instrtime::instrtime the shared library" OFF)
option(INSTRTIME_INSTALL "Install instrtime with the project that takes it in" ON)
set(INSTRTIME_TARGET "" CACHE STRING "Rust's name for the target of a cross build")
find_program(INSTRTIME_MAKE NAMES gmake make)
find_program(INSTRTIME_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin")
set(out "${CMAKE_CURRENT_BINARY_DIR}/lib")
if(NOT INSTRTIME_MAKE OR NOT INSTRTIME_CARGO)
  message(FATAL_ERROR "instrtime needs GNU make and cargo")
elseif(out MATCHES " ")
  message(FATAL_ERROR "make cannot build instrtime in a path with a space: ${out}")
endif()

# The options that CMake itself would give to every run of the compiler, and to a shared library's link.
set(compiler "${CMAKE_C_COMPILER} ${CMAKE_C_COMPILER_ARG1}")
foreach(setting TARGET EXTERNAL_TOOLCHAIN)
  if(CMAKE_C_COMPILER_${setting} AND CMAKE_C_COMPILE_OPTIONS_${setting})
    string(APPEND compiler " ${CMAKE_C_COMPILE_OPTIONS_${setting}}${CMAKE_C_COMPILER_${setting}}")
  endif()
endforeach()
if(CMAKE_SYSROOT AND CMAKE_C_COMPILE_OPTIONS_SYSROOT)
  string(APPEND compiler " ${CMAKE_C_COMPILE_OPTIONS_SYSROOT}${CMAKE_SYSROOT}")
endif()
string(STRIP "${compiler}" compiler)
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(linker_flags "${CMAKE_C_FLAGS} ${CMAKE_SHARED_LINKER_FLAGS} ${CMAKE_SHARED_LINKER_FLAGS_${build_type}}")
# make expands a single dollar sign, as in $ORIGIN.
string(REPLACE "$" "$$" linker_flags "${linker_flags}")

set(make "${CMAKE_COMMAND}" -E env --unset=MAKEFLAGS --unset=MAKELEVEL "CARGO_TARGET_DIR=${CMAKE_CURRENT_BINARY_DIR}/cargo"
    "${INSTRTIME_MAKE}" -s --no-print-directory -C "${CMAKE_CURRENT_SOURCE_DIR}" "BUILD=${out}" "LIBDIR=${out}"
    "CC=${compiler}" "LDFLAGS=${linker_flags}" "CARGO=${INSTRTIME_CARGO}" "TARGET=${INSTRTIME_TARGET}")
execute_process(COMMAND ${make} shared-name OUTPUT_VARIABLE shared OUTPUT_STRIP_TRAILING_WHITESPACE)
add_custom_target(instrtime_build COMMAND ${make} all BYPRODUCTS "${out}/libinstrtime.a" "${out}/${shared}" VERBATIM)

instrtime_import("${CMAKE_CURRENT_SOURCE_DIR}/include" "${out}/libinstrtime.a" "${out}/${shared}" "${out}/libinstrtime.dll.a" GLOBAL)
add_dependencies(instrtime::static instrtime_build)
add_dependencies(instrtime::shared instrtime_build)

# A project's installed targets name ours, so its users need to find them too.
function(instrtime_install)
  set(shared_dir "${CMAKE_INSTALL_LIBDIR}")
  if(WIN32)
    set(shared_dir "${CMAKE_INSTALL_BINDIR}")
    install(FILES "${out}/${shared}" DESTINATION "${shared_dir}")
  endif()
  install(FILES include/instr_time.h include/instr_time.hpp TYPE INCLUDE)
  install(DIRECTORY "${out}/" TYPE LIB USE_SOURCE_PERMISSIONS FILES_MATCHING PATTERN "libinstrtime*" PATTERN crate EXCLUDE)

  get_filename_component(SHARED "${shared_dir}/${shared}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
  get_filename_component(LIBDIR "${CMAKE_INSTALL_LIBDIR}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
  get_filename_component(INCLUDEDIR "${CMAKE_INSTALL_INCLUDEDIR}" ABSOLUTE BASE_DIR "${CMAKE_INSTALL_PREFIX}")
  execute_process(COMMAND ${make} version OUTPUT_VARIABLE VERSION OUTPUT_STRIP_TRAILING_WHITESPACE)
  execute_process(COMMAND ${make} abi OUTPUT_VARIABLE ABI OUTPUT_STRIP_TRAILING_WHITESPACE)
  foreach(file instrtimeConfig.cmake instrtimeConfigVersion.cmake)
    # Not at the top of the build, where find_package might take it for an installed copy.
    configure_file("cmake/${file}.in" "to-install/${file}" @ONLY)
    install(FILES "${CMAKE_CURRENT_BINARY_DIR}/to-install/${file}" cmake/instrtimeTargets.cmake
            DESTINATION "${CMAKE_INSTALL_LIBDIR}/cmake/instrtime")
  endforeach()
endfunction()

if(INSTRTIME_INSTALL)
  instrtime_install()
endif()
