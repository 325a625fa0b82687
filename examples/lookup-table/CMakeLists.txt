# An ordinary out-of-tree MLIR project. Nothing here knows of endiff or of cross builds.
cmake_minimum_required(VERSION 3.20)
project(lookup-table LANGUAGES C CXX)
set(CMAKE_CXX_STANDARD 17)

find_package(MLIR REQUIRED CONFIG)
list(APPEND CMAKE_MODULE_PATH "${MLIR_CMAKE_DIR}" "${LLVM_CMAKE_DIR}")
include(TableGen)
include(AddLLVM)
include(AddMLIR)
include_directories(SYSTEM ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS})
include_directories(include "${PROJECT_BINARY_DIR}")

set(LLVM_TARGET_DEFINITIONS include/Lut.td)
mlir_tablegen(LutDialect.h.inc -gen-dialect-decls)
mlir_tablegen(LutDialect.cpp.inc -gen-dialect-defs)
mlir_tablegen(LutOps.h.inc -gen-op-decls)
mlir_tablegen(LutOps.cpp.inc -gen-op-defs)
add_public_tablegen_target(LutIncGen)

add_library(Lut OBJECT lib/Dialect.cpp lib/Lower.cpp)
add_dependencies(Lut LutIncGen)
set_target_properties(Lut PROPERTIES POSITION_INDEPENDENT_CODE ON)

add_executable(lut-opt lib/lut-opt.cpp)
target_link_libraries(lut-opt PRIVATE Lut MLIROptLib MLIRMemRefDialect)

# The same dialect and pass for the stock mlir-opt, which supplies MLIR's symbols.
add_library(LutPlugin MODULE lib/Plugin.cpp)
target_link_libraries(LutPlugin PRIVATE Lut)

foreach(target Lut lut-opt LutPlugin)
  llvm_update_compile_flags(${target})
endforeach()
