# Read at the end of the MLIRConfig.cmake of Debian's packages, to fit them for a project that is cross-built.
#   ENDIFF_NATIVE_TOOLS  a folder of tablegen programs that run on this machine

# The package names the host's tablegen programs, which a cross build cannot run.
# https://github.com/llvm/llvm-project/pull/189918
set(LLVM_TABLEGEN_EXE "${ENDIFF_NATIVE_TOOLS}/llvm-tblgen")
set(MLIR_TABLEGEN_EXE "${ENDIFF_NATIVE_TOOLS}/mlir-tblgen")
set(MLIR_PDLL_TABLEGEN_EXE "${ENDIFF_NATIVE_TOOLS}/mlir-pdll")
set(MLIR_SRC_SHARDER_TABLEGEN_EXE "${ENDIFF_NATIVE_TOOLS}/mlir-src-sharder")
set(MLIR_IRDL_TO_CPP_EXE "${ENDIFF_NATIVE_TOOLS}/mlir-irdl-to-cpp")

# add_mlir_aggregate() embeds a library's object files. Debian ships none, so CMake would stop, even where nobody
# asks for the aggregate. The whole of the library's archive holds the same objects.
# https://github.com/llvm/llvm-project/issues/53134
function(endiff_embed_archives)
  foreach(library IN LISTS MLIR_EXPORTED_TARGETS)
    get_target_property(objects ${library} MLIR_AGGREGATE_OBJECT_LIB_IMPORTED)
    if(objects AND NOT TARGET ${objects})
      # CMake may give a flag twice, and so the same definitions.
      set(whole "-Wl,--allow-multiple-definition,--whole-archive,$<TARGET_FILE:${library}>,--no-whole-archive")
      string(REPLACE "," "$<COMMA>" whole "${whole}")
      get_property(others TARGET ${library} PROPERTY MLIR_AGGREGATE_DEP_LIBS_IMPORTED)
      set_property(TARGET ${library} PROPERTY MLIR_AGGREGATE_DEP_LIBS_IMPORTED "${whole}" ${others})
      set_property(TARGET ${library} PROPERTY MLIR_AGGREGATE_OBJECT_LIB_IMPORTED "")
    endif()
  endforeach()
endfunction()

if(NOT MLIR_INSTALL_AGGREGATE_OBJECTS)
  endiff_embed_archives()
  set(MLIR_INSTALL_AGGREGATE_OBJECTS ON)
endif()
