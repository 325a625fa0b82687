# The initial cache (cmake -C) of an LLVM build that is as quick to compile as it can be.
# Give these with -D before -C. Any other -D overrides what is set here.
#   ENDIFF_TRIPLE        see host.cmake
#   ENDIFF_NATIVE_TOOLS  a folder of tablegen programs that run on this machine and fit the source
set(CMAKE_TOOLCHAIN_FILE "${CMAKE_CURRENT_LIST_DIR}/host.cmake" CACHE FILEPATH "")
set(CMAKE_PROJECT_LLVM_INCLUDE "${CMAKE_CURRENT_LIST_DIR}/precompile.cmake" CACHE FILEPATH "")
set(CMAKE_CXX_COMPILER_LAUNCHER "sh;${CMAKE_CURRENT_LIST_DIR}/compile.sh" CACHE STRING "")

set(CMAKE_BUILD_TYPE Release CACHE STRING "")
set(CMAKE_C_FLAGS_RELEASE "-O0 -DNDEBUG" CACHE STRING "")
set(CMAKE_CXX_FLAGS_RELEASE "-O0 -DNDEBUG" CACHE STRING "")

set(LLVM_ENABLE_PROJECTS mlir CACHE STRING "")
set(LLVM_TARGETS_TO_BUILD "" CACHE STRING "")
set(LLVM_APPEND_VC_REV OFF CACHE BOOL "")
foreach(part BENCHMARKS DOCS EXAMPLES TESTS)
  set(LLVM_INCLUDE_${part} OFF CACHE BOOL "")
endforeach()
foreach(feature BINDINGS LIBEDIT LIBPFM LIBXML2 TERMINFO WARNINGS ZLIB ZSTD)
  set(LLVM_ENABLE_${feature} OFF CACHE BOOL "")
endforeach()

if(ENDIFF_TRIPLE)
  set(LLVM_HOST_TRIPLE "${ENDIFF_TRIPLE}" CACHE STRING "")
endif()

if(ENDIFF_NATIVE_TOOLS)
  set(LLVM_NATIVE_TOOL_DIR "${ENDIFF_NATIVE_TOOLS}" CACHE PATH "")
  set(LLVM_TABLEGEN "${ENDIFF_NATIVE_TOOLS}/llvm-tblgen" CACHE STRING "")
  set(LLVM_HEADERS_TABLEGEN "${ENDIFF_NATIVE_TOOLS}/llvm-tblgen" CACHE STRING "")
  set(MLIR_TABLEGEN "${ENDIFF_NATIVE_TOOLS}/mlir-tblgen" CACHE STRING "")
endif()
