# Defines Forebay::forebay, the shared library, and Forebay::forebay_static. Both bring forebay.h and forebay.hpp.

if(TARGET Forebay::forebay)
  return()
endif()

get_filename_component(_forebay_prefix "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
get_filename_component(_forebay_prefix "${_forebay_prefix}/../../.." ABSOLUTE)

add_library(Forebay::forebay SHARED IMPORTED)
set_target_properties(Forebay::forebay PROPERTIES
  IMPORTED_LOCATION "${_forebay_prefix}/lib/libforebay.so.1"
  IMPORTED_SONAME libforebay.so.1
  INTERFACE_INCLUDE_DIRECTORIES "${_forebay_prefix}/include")

add_library(Forebay::forebay_static STATIC IMPORTED)
set_target_properties(Forebay::forebay_static PROPERTIES
  IMPORTED_LOCATION "${_forebay_prefix}/lib/libforebay.a"
  INTERFACE_INCLUDE_DIRECTORIES "${_forebay_prefix}/include"
  INTERFACE_LINK_LIBRARIES "pthread;dl;m")

unset(_forebay_prefix)
