# Found in front of LLVM's module of this name, which is the last that a build of mlir/ alone reads before its own lists.
include("${LLVM_CMAKE_DIR}/TableGen.cmake")

# Later releases expect googletest among LLVM's installed libraries, and Debian has none there.
file(STRINGS "${CMAKE_SOURCE_DIR}/CMakeLists.txt" endiff_adds_googletest REGEX "third-party/unittest")
if(NOT endiff_adds_googletest AND NOT TARGET llvm_gtest AND EXISTS "${LLVM_THIRD_PARTY_DIR}/unittest/CMakeLists.txt")
  include_directories(${LLVM_INCLUDE_DIRS})
  add_subdirectory("${LLVM_THIRD_PARTY_DIR}/unittest" third-party/unittest)
endif()
