# find_package(inphase) gives inphase::inphase, the shared library, and inphase::static.

if(TARGET inphase::inphase)
  return()
endif()
get_filename_component(_inphase_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(_inphase_lib "${_inphase_prefix}/lib")

add_library(inphase::inphase SHARED IMPORTED)
add_library(inphase::static STATIC IMPORTED)
set_target_properties(inphase::inphase inphase::static PROPERTIES
  INTERFACE_INCLUDE_DIRECTORIES "${_inphase_prefix}/include")

# The system's libraries are those that `rustc --print native-static-libs` lists.
if(WIN32)
  if(EXISTS "${_inphase_lib}/inphase_ffi.dll.lib")
    set(_inphase_import inphase_ffi.dll.lib)
    set(_inphase_static inphase_ffi.lib)
  else()
    set(_inphase_import libinphase_ffi.dll.a)
    set(_inphase_static libinphase_ffi.a)
  endif()
  set_target_properties(inphase::inphase PROPERTIES
    IMPORTED_LOCATION "${_inphase_prefix}/bin/inphase_ffi.dll"
    IMPORTED_IMPLIB "${_inphase_lib}/${_inphase_import}")
  set(_inphase_system advapi32 bcrypt dbghelp ntdll userenv winmm ws2_32)
elseif(APPLE)
  set_target_properties(inphase::inphase PROPERTIES
    IMPORTED_LOCATION "${_inphase_lib}/libinphase_ffi.dylib"
    IMPORTED_SONAME "@rpath/libinphase_ffi.dylib")
  set(_inphase_static libinphase_ffi.a)
  set(_inphase_system iconv m)
else()
  set_target_properties(inphase::inphase PROPERTIES
    IMPORTED_LOCATION "${_inphase_lib}/libinphase_ffi.so.0"
    IMPORTED_SONAME libinphase_ffi.so.0)
  set(_inphase_static libinphase_ffi.a)
  set(_inphase_system pthread m dl)
endif()
set_target_properties(inphase::static PROPERTIES
  IMPORTED_LOCATION "${_inphase_lib}/${_inphase_static}"
  INTERFACE_LINK_LIBRARIES "${_inphase_system}")

foreach(_inphase_name prefix lib import static system)
  unset(_inphase_${_inphase_name})
endforeach()
