#!/bin/sh
# FetchContent, into a project that is also a Cargo workspace, in a shell that has common names set.
# That project is then installed, and used by another.
. c-tests/support/script.sh
require_commands cmake c++ cargo readelf

mkdir -p "$work/host/instrtime" "$work/user"
cp -R CMakeLists.txt Cargo.* Makefile README.md benches c-tests cmake docs examples include scripts src tests "$work/host/instrtime"
cp c-tests/support/every_class.cpp examples/hello.c "$work/host"
cd "$work/host"
printf '[workspace]\nresolver = "2"\nmembers = []\n' >Cargo.toml
echo '#include <instr_time.h>
long long host_now(void) { return instr_time_now(); }' >host.c
printf '%s\n' 'include(CMakeFindDependencyMacro)' 'find_dependency(instrtime)' "include(\${CMAKE_CURRENT_LIST_DIR}/host.cmake)" >hostConfig.cmake
cat >CMakeLists.txt <<CMAKE
cmake_minimum_required(VERSION 3.14)
project(host C CXX)
include(FetchContent)
FetchContent_Declare(instrtime SOURCE_DIR "$PWD/instrtime")
FetchContent_MakeAvailable(instrtime)
add_executable(static every_class.cpp)
target_link_libraries(static instrtime::instrtime)
add_executable(shared hello.c)
target_link_libraries(shared instrtime::shared)
add_library(host host.c)
target_link_libraries(host PUBLIC instrtime::instrtime)
install(TARGETS host EXPORT host)
install(EXPORT host DESTINATION lib/cmake/host)
install(FILES hostConfig.cmake DESTINATION lib/cmake/host)
CMAKE
export BUILD=x86_64-conda-linux-gnu TARGET=nonsense EXE=.nonsense
cmake -S . -B out -DCMAKE_SHARED_LINKER_FLAGS=-Wl,--build-id=0x0123456789abcdef
cmake --build out
readelf --notes out/_deps/instrtime-build/lib/libinstrtime.so | grep 'Build ID: 0123456789abcdef'
out/static
out/shared | grep ' ms, on '
[ "$(make -s -n -C instrtime archive | grep -cE 'conda|nonsense')" = 0 ]

cmake --install out --prefix "$work/installed"
cp hello.c "$work/user"
cd "$work/user"
rm -rf "$work/host"
cat >CMakeLists.txt <<CMAKE
cmake_minimum_required(VERSION 3.14)
project(user C)
find_package(host REQUIRED)
add_executable(user hello.c)
target_link_libraries(user host)
CMAKE
cmake -S . -B out -DCMAKE_PREFIX_PATH="$work/installed"
cmake --build out
out/user | grep ' ms, on '
