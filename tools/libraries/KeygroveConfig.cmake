# Gives the targets Keygrove::keygrove and Keygrove::verify, and the provider's folder as
# Keygrove_MODULES_DIR.
get_filename_component(_keygrove_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." REALPATH)
set(Keygrove_MODULES_DIR "${_keygrove_prefix}/lib/ossl-modules")

if(NOT TARGET Keygrove::keygrove)
  add_library(Keygrove::keygrove SHARED IMPORTED)
  set_target_properties(Keygrove::keygrove PROPERTIES
    IMPORTED_LOCATION "${_keygrove_prefix}/lib/libkeygrove.so.1"
    IMPORTED_SONAME libkeygrove.so.1
    INTERFACE_INCLUDE_DIRECTORIES "${_keygrove_prefix}/include")

  add_library(Keygrove::verify STATIC IMPORTED)
  set_target_properties(Keygrove::verify PROPERTIES
    IMPORTED_LOCATION "${_keygrove_prefix}/lib/libkeygrove-verify.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_keygrove_prefix}/include"
    INTERFACE_LINK_DIRECTORIES "${_keygrove_prefix}/lib/keygrove"
    INTERFACE_LINK_LIBRARIES "keygrove-runtime;m")
endif()
unset(_keygrove_prefix)
