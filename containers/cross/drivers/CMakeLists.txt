# The mlir-opt and mlir-translate of a toolchain, added to LLVM's build through LLVM_EXTERNAL_PROJECTS.
# The target `endiff-tools` builds them, and the install component `endiff` lays the toolchain out.
option(ENDIFF_SLIM "Build only the dialects and passes that are named" ON)
option(ENDIFF_LEAN "Leave out of a slim build the libraries that its tools seldom call" OFF)
option(ENDIFF_KRNL_MODEL "Link the Krnl model into mlir-opt" ON)
option(ENDIFF_LLVM_TOOLS "Add opt and llc" OFF)
option(ENDIFF_PINNED "Build ENDIFF_LINKED too, and of the default dialects and passes only those in it" OFF)
set(ENDIFF_LINKED "" CACHE STRING "The libraries that the projects link")
set(ENDIFF_DIALECTS default CACHE STRING "The dialects of a slim build; `default` is what the corpus needs")
set(ENDIFF_PASSES default CACHE STRING "The passes of a slim build; `default` is what the corpus needs")

if(LLVM_VERSION_MAJOR LESS 17) # the model needs the interface for pass plugins
  set(ENDIFF_KRNL_MODEL OFF)
endif()

get_target_property(mlir MLIRIR SOURCE_DIR)
get_target_property(mlir_build MLIRIR BINARY_DIR)
get_filename_component(mlir "${mlir}/../.." ABSOLUTE)
get_filename_component(mlir_build "${mlir_build}/../.." ABSOLUTE)

if(ENDIFF_SLIM)
  include(slim.cmake)
else()
  set(opt mlir-opt)
  set(translate mlir-translate)
endif()

# The parser overruns a buffer for a hex splat. That goes unnoticed unless its frames are small and guarded, as in Debian.
foreach(parser MLIRAsmParser obj.MLIRAsmParser)
  if(TARGET ${parser})
    set_property(TARGET ${parser} APPEND PROPERTY COMPILE_OPTIONS -O2 -fstack-protector-strong)
    set_property(TARGET ${parser} PROPERTY DISABLE_PRECOMPILE_HEADERS ON)
  endif()
endforeach()

if(ENDIFF_KRNL_MODEL)
  add_library(endiff-krnl-model OBJECT EXCLUDE_FROM_ALL ../../krnl-model/KrnlModel.cpp LinkKrnlModel.cpp)
  llvm_update_compile_flags(endiff-krnl-model)
  target_include_directories(endiff-krnl-model PRIVATE "${mlir}/include" "${mlir_build}/include")
  add_dependencies(endiff-krnl-model MLIRIR)
  target_sources(${opt} PRIVATE $<TARGET_OBJECTS:endiff-krnl-model>)
endif()

# Pass plugins take MLIR's symbols from the program that loads them.
set_property(TARGET ${opt} PROPERTY ENABLE_EXPORTS ON)
# Relocating an unoptimised position-independent program would take seconds at every start under qemu.
set_property(TARGET ${opt} ${translate} APPEND PROPERTY LINK_OPTIONS -no-pie -s)
add_custom_target(endiff-tools DEPENDS ${opt} ${translate})
if(ENDIFF_LLVM_TOOLS)
  set_property(TARGET opt llc APPEND PROPERTY LINK_OPTIONS -no-pie -s)
  add_dependencies(endiff-tools opt llc)
endif()

if(ENDIFF_PINNED)
  include(pinned.cmake)
endif()

include(package.cmake)
