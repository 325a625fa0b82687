# Links a slim tool without the libraries that LLVM declares as its dependencies but that it does not call.
# They are two fifths of the files. If one is called after all, the link fails, and ENDIFF_LEAN=OFF brings them back.
set(endiff_uncalled
  LLVMAggressiveInstCombine LLVMDebugInfo.* LLVMFrontendHLSL LLVMInstCombine LLVMMC LLVMMCParser LLVMObject
  LLVMObjectYAML LLVMProfileData LLVMScalarOpts LLVMSymbolize LLVMTextAPI
  MLIRAffineTransforms MLIRAffineUtils MLIRBufferization.* MLIRFuncTransforms MLIRGPU.*
  MLIRLinalg.* MLIRMathDialect MLIRMemRefTransforms MLIRMesh.* MLIRNVGPU.* MLIRNVVM.* MLIROpenACC.*
  MLIROpenMP.* MLIRSCFUtils MLIRShard.* MLIRSparseTensor.*)
list(JOIN endiff_uncalled "|" endiff_uncalled)
# Of these libraries only a few files are called, beside those in `endiff_chosen_files`.
set(endiff_called_in_MLIRArithTransforms ExpandOps)
set(endiff_called_in_MLIRLLVMIRTransforms DIExpressionLegalization DIExpressionRewriter LegalizeForExport)
set(endiff_called_in_MLIRTransforms Canonicalizer CSE)
set(endiff_called_in_MLIRVectorTransforms
  LowerVectorShapeCast LowerVectorTranspose VectorDropLeadUnitDim VectorInsertExtractStridedSliceRewritePatterns
  VectorUnroll)

# Sets `result` to the libraries in ARGN, and all that they link.
function(endiff_link_closure result)
  set(found "")
  set(waiting ${ARGN})
  while(NOT "${waiting}" STREQUAL "")
    list(POP_FRONT waiting library)
    string(REGEX REPLACE "^\\$<LINK_ONLY:(.*)>$" "\\1" library "${library}")
    if(NOT library IN_LIST found AND NOT library MATCHES "^::@")
      list(APPEND found "${library}")
      if(TARGET "${library}")
        get_property(linked TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES)
        list(APPEND waiting ${linked})
      endif()
    endif()
  endwhile()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# Sets `result` to an archive of the library's objects. Its own archive would wait for every library that it links.
function(endiff_archive result library)
  set(archive "${CMAKE_CURRENT_BINARY_DIR}/lib${library}.a")
  set(${result} "${archive}" PARENT_SCOPE)
  if(TARGET endiff-${library})
    return()
  endif()
  get_property(objects TARGET ${library} PROPERTY SOURCES)
  list(FILTER objects INCLUDE REGEX "^\\$<TARGET_OBJECTS:")
  if(NOT TARGET obj.${library})
    list(APPEND objects "$<TARGET_OBJECTS:${library}>")
  endif()
  set(wanted "[.]o$")  # not the precompiled header
  if(DEFINED endiff_called_in_${library})
    string(JOIN "|" wanted ${endiff_called_in_${library}} ${endiff_chosen_files})
    set(wanted "/(${wanted})[.]cpp[.]o$")
  endif()
  set(objects "$<FILTER:$<JOIN:${objects},$<SEMICOLON>>,INCLUDE,${wanted}>")
  add_custom_command(OUTPUT "${archive}" DEPENDS "${objects}"
    COMMAND "${CMAKE_COMMAND}" -E rm -f "${archive}"
    COMMAND "${CMAKE_AR}" qcsT "${archive}" "${objects}"
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(endiff-${library} DEPENDS "${archive}")
endfunction()

# Links `tool` with the libraries in ARGN, and with what they call.
function(endiff_link_lean tool)
  endiff_link_closure(libraries ${ARGN})
  set(archives "")
  set(system "")
  foreach(library IN LISTS libraries)
    set(type "")
    if(TARGET "${library}")
      get_target_property(type ${library} TYPE)
      get_target_property(imported ${library} IMPORTED)
    endif()
    if(NOT type STREQUAL "STATIC_LIBRARY" OR imported)
      list(APPEND system "${library}")
    elseif(library IN_LIST ARGN OR NOT library MATCHES "^(${endiff_uncalled})$")
      endiff_archive(archive ${library})
      list(APPEND archives "${archive}")
      add_dependencies(${tool} endiff-${library})
    endif()
  endforeach()
  target_link_libraries(${tool} PRIVATE -Wl,--gc-sections -Wl,--start-group ${archives} -Wl,--end-group ${system})
endfunction()
