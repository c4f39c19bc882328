#!/bin/sh
# Installs under DESTDIR, builds against that from C, C++ and CMake, and uninstalls.
. c-tests/support/script.sh
require_commands pkg-config cmake c++
require_elf

destdir_argument="DESTDIR=$work/stage"
make -s install BUILD="$BUILD" PREFIX="$work/prefix" "$destdir_argument"
[ ! -e "$work/prefix" ] || fail "DESTDIR was ignored"
ln -s "$work/stage$work/prefix" "$work/prefix"
export PKG_CONFIG_PATH="$work/prefix/lib/pkgconfig" LD_LIBRARY_PATH="$work/prefix/lib"

mkdir "$work/user"
cp examples/hello.c "$work/user"
(
  cd "$work/user"
  cat >version.cpp <<'C'
#include <instr_time.hpp>
#include <iostream>
int main() { std::cout << INSTR_TIME_VERSION << ' ' << instr_time_version() << '\n'; }
C
  cat >CMakeLists.txt <<'C'
cmake_minimum_required(VERSION 3.13)
project(user C)
find_package(instrtime 99 CONFIG QUIET)
if(instrtime_FOUND)
  message(FATAL_ERROR "an incompatible version was accepted")
endif()
find_package(instrtime ${VERSION} CONFIG REQUIRED)
add_executable(hello hello.c)
target_link_libraries(hello instrtime::instrtime)
C
  flags=$(pkg-config --cflags --libs instrtime)
  static_flags=$(pkg-config --static --cflags --libs instrtime)
  eval "$CC -o shared hello.c $flags && c++ -o version version.cpp $flags"
  eval "$CC -static -o static hello.c $static_flags"
  version=$(pkg-config --modversion instrtime)
  for shared in ON OFF; do
    cmake -S . -B $shared -DCMAKE_PREFIX_PATH="$work/prefix" -DVERSION="$version" -DINSTRTIME_SHARED=$shared
    cmake --build $shared
  done
  if readelf -d OFF/hello | grep libinstrtime; then fail "the static build links the shared library"; fi
  readelf -d ON/hello | grep 'NEEDED.*libinstrtime'
  for program in shared static ON/hello OFF/hello; do "./$program" | grep ' ms, on '; done
  readelf -d shared | grep 'NEEDED.*libinstrtime\.so\.[0-9]'
  [ "$(./version)" = "$version $version" ] || fail "the versions differ"
)

make -s uninstall BUILD="$BUILD" PREFIX="$work/prefix" "$destdir_argument"
[ -z "$(find "$work/stage" ! -type d)" ] || fail "uninstall left files behind"
