# A CMake toolchain file for clang and Debian's cross libraries.
#   ENDIFF_TRIPLE   the host to build for, such as s390x-linux-gnu; empty for this machine
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ENDIFF_TRIPLE)

if(ENDIFF_TRIPLE)
  set(CMAKE_SYSTEM_NAME Linux)
  string(REGEX MATCH "^[^-]+" CMAKE_SYSTEM_PROCESSOR "${ENDIFF_TRIPLE}")
  set(CMAKE_C_COMPILER_TARGET "${ENDIFF_TRIPLE}")
  set(CMAKE_CXX_COMPILER_TARGET "${ENDIFF_TRIPLE}")
  set(CMAKE_ASM_COMPILER_TARGET "${ENDIFF_TRIPLE}")
endif()
