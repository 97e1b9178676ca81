# find_package(ptxvm) gives ptxvm::ptxvm, the shared library, and ptxvm::static.
get_filename_component(_ptxvm_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)

if(NOT TARGET ptxvm::ptxvm)
  add_library(ptxvm::ptxvm SHARED IMPORTED)
  set_target_properties(ptxvm::ptxvm PROPERTIES
    IMPORTED_LOCATION "${_ptxvm_prefix}/lib/libptxvm.so.0"
    IMPORTED_SONAME libptxvm.so.0
    INTERFACE_INCLUDE_DIRECTORIES "${_ptxvm_prefix}/include")

  add_library(ptxvm::static STATIC IMPORTED)
  set_target_properties(ptxvm::static PROPERTIES
    IMPORTED_LOCATION "${_ptxvm_prefix}/lib/libptxvm.a"
    INTERFACE_INCLUDE_DIRECTORIES "${_ptxvm_prefix}/include"
    INTERFACE_LINK_LIBRARIES "elf;jansson;lz4;zstd;supc++;dl;m;pthread")
endif()

unset(_ptxvm_prefix)
