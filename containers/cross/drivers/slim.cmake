# Defines the targets `${opt}` and `${translate}`, linked with no more than the chosen parts need.
set(opt endiff-mlir-opt)
set(translate endiff-mlir-translate)

execute_process(
  COMMAND "${Python3_EXECUTABLE}" "${CMAKE_CURRENT_SOURCE_DIR}/registrations.py"
          "${mlir}" "${ENDIFF_DIALECTS}" "${ENDIFF_PASSES}" "${CMAKE_CURRENT_BINARY_DIR}/Registrations.cpp"
  OUTPUT_VARIABLE definitions ERROR_VARIABLE problem RESULT_VARIABLE failed)
if(failed)
  message(FATAL_ERROR "${problem}")
endif()
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS registrations.py)

# The libraries that compile the files in which the chosen dialects and passes are defined.
get_property(candidates GLOBAL PROPERTY MLIR_ALL_LIBS)
set(libraries "")
foreach(library IN LISTS candidates)
  set(compiler ${library})
  if(TARGET obj.${library})
    set(compiler obj.${library})
  endif()
  get_target_property(folder ${compiler} SOURCE_DIR)
  get_target_property(sources ${compiler} SOURCES)
  list(FILTER sources INCLUDE REGEX "\\.cpp$")
  foreach(source IN LISTS sources)
    get_filename_component(source "${source}" ABSOLUTE BASE_DIR "${folder}")
    if(source IN_LIST definitions)
      list(APPEND libraries ${library})
    endif()
  endforeach()
endforeach()

add_executable(${opt} EXCLUDE_FROM_ALL Opt.cpp "${CMAKE_CURRENT_BINARY_DIR}/Registrations.cpp")
set(${opt}_libraries MLIROptLib ${libraries})

# A translation comes with its dialect. Those of LLVM IR are the tree's own, with a shorter All.h.
add_executable(${translate} EXCLUDE_FROM_ALL Translate.cpp)
set(${translate}_libraries MLIRTranslateLib)
if(MLIRLLVMDialect IN_LIST libraries)
  target_sources(${translate} PRIVATE
    "${mlir}/lib/Target/LLVMIR/ConvertFromLLVMIR.cpp" "${mlir}/lib/Target/LLVMIR/ConvertToLLVMIR.cpp")
  target_compile_definitions(${translate} PRIVATE ENDIFF_LLVM_IR)
  list(APPEND ${translate}_libraries
    MLIRFuncDialect MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation MLIRLLVMIRToLLVMTranslation)
endif()
if(MLIRSPIRVDialect IN_LIST libraries)
  target_compile_definitions(${translate} PRIVATE ENDIFF_SPIRV)
  list(APPEND ${translate}_libraries MLIRSPIRVTranslateRegistration)
endif()

list(TRANSFORM definitions REPLACE "^.*/([^/]+)\\.cpp$" "\\1" OUTPUT_VARIABLE endiff_chosen_files)
include(lean.cmake)
foreach(tool ${opt} ${translate})
  if(ENDIFF_LEAN)
    endiff_link_lean(${tool} ${${tool}_libraries})
  else()
    target_link_libraries(${tool} PRIVATE ${${tool}_libraries})
  endif()
  llvm_update_compile_flags(${tool})
  target_include_directories(${tool} PRIVATE include "${mlir}/include" "${mlir_build}/include")
  add_dependencies(${tool} mlir-headers)
endforeach()
