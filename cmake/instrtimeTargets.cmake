# Defines the imported targets, for an installed copy and for one that CMakeLists.txt builds.
#
# instrtime::instrtime is the static library, or the shared one if INSTRTIME_SHARED is set.
function(instrtime_import include_dir archive shared import_library)
  set(THREADS_PREFER_PTHREAD_FLAG ON)
  find_package(Threads REQUIRED)
  add_library(instrtime::static STATIC IMPORTED ${ARGN})
  add_library(instrtime::shared SHARED IMPORTED ${ARGN})
  add_library(instrtime::instrtime INTERFACE IMPORTED ${ARGN})
  set_target_properties(instrtime::static instrtime::shared PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${include_dir}")
  set_target_properties(instrtime::static PROPERTIES IMPORTED_LOCATION "${archive}" INTERFACE_LINK_LIBRARIES Threads::Threads)
  set_target_properties(instrtime::shared PROPERTIES IMPORTED_LOCATION "${shared}" IMPORTED_IMPLIB "${import_library}")
  if(INSTRTIME_SHARED)
    set_target_properties(instrtime::instrtime PROPERTIES INTERFACE_LINK_LIBRARIES instrtime::shared)
  else()
    set_target_properties(instrtime::instrtime PROPERTIES INTERFACE_LINK_LIBRARIES instrtime::static)
  endif()
endfunction()
