# Gives LLVM's and MLIR's libraries precompiled headers, without a change to their source tree.
# Without optimisation, most of a compilation goes on reading the same headers again.
# -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON turns this off.
include_guard(GLOBAL)

set(endiff_support_headers
  algorithm functional map memory optional set string unordered_map vector
  llvm/ADT/APFloat.h llvm/ADT/APSInt.h llvm/ADT/DenseSet.h llvm/ADT/MapVector.h llvm/ADT/STLExtras.h
  llvm/ADT/SetVector.h llvm/ADT/SmallPtrSet.h llvm/ADT/SmallString.h llvm/ADT/StringExtras.h
  llvm/ADT/StringMap.h llvm/ADT/Twine.h llvm/Support/CommandLine.h llvm/Support/Endian.h
  llvm/Support/Error.h llvm/Support/FormatVariadic.h llvm/Support/raw_ostream.h)
set(endiff_llvm_headers ${endiff_support_headers}
  llvm/IR/Constants.h llvm/IR/Dominators.h llvm/IR/IRBuilder.h llvm/IR/Instructions.h
  llvm/IR/IntrinsicInst.h llvm/IR/Module.h llvm/IR/PassManager.h)
set(endiff_mlir_headers ${endiff_support_headers}
  llvm/ADT/TypeSwitch.h mlir/Bytecode/BytecodeOpInterface.h mlir/IR/Builders.h mlir/IR/BuiltinOps.h
  mlir/IR/BuiltinTypes.h mlir/IR/DialectImplementation.h mlir/IR/Matchers.h mlir/IR/OpImplementation.h
  mlir/IR/PatternMatch.h mlir/IR/TypeUtilities.h mlir/Interfaces/ControlFlowInterfaces.h
  mlir/Interfaces/FunctionInterfaces.h mlir/Interfaces/InferTypeOpInterface.h
  mlir/Interfaces/SideEffectInterfaces.h mlir/Pass/Pass.h mlir/Transforms/DialectConversion.h)

# Compiles one set of headers with the flags of the library `like`, once the targets in ARGN have run.
function(endiff_precompile set like)
  set(name endiff-${set}-headers)
  file(CONFIGURE OUTPUT "${CMAKE_BINARY_DIR}/${name}.cpp" CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${CMAKE_BINARY_DIR}/${name}.cpp")
  llvm_update_compile_flags(${name})
  target_include_directories(${name} PRIVATE $<TARGET_PROPERTY:${like},INCLUDE_DIRECTORIES>)
  target_compile_options(${name} PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
  list(TRANSFORM endiff_${set}_headers REPLACE ".+" "<\\0>" OUTPUT_VARIABLE headers)
  target_precompile_headers(${name} PRIVATE ${headers})
  if(ARGN)
    add_dependencies(${name} ${ARGN})
  endif()
endfunction()

# Every library at or below `folder` that compiles only C++, and has no better headers yet, uses the set.
function(endiff_reuse set folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    get_target_property(type ${target} TYPE)
    get_target_property(sources ${target} SOURCES)
    get_target_property(own ${target} PRECOMPILE_HEADERS)
    get_target_property(reused ${target} PRECOMPILE_HEADERS_REUSE_FROM)
    # From release 23 LLVM gives most libraries the headers of LLVMSupport, and those of LLVMCore to some of MLIR's.
    if((set STREQUAL "mlir" AND reused MATCHES "^LLVM") OR (set STREQUAL "llvm" AND reused STREQUAL "LLVMSupport"))
      set(reused "")
    endif()
    if(type MATCHES "^(STATIC|OBJECT)_LIBRARY$" AND sources MATCHES "\\.cpp(;|$)" AND NOT own AND NOT reused)
      list(FILTER sources INCLUDE REGEX "\\.[cS]$")
      if(NOT sources)
        target_precompile_headers(${target} REUSE_FROM endiff-${set}-headers)
      endif()
    endif()
  endforeach()
  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(below IN LISTS folders)
    endiff_reuse(${set} "${below}")
  endforeach()
endfunction()

function(endiff_precompile_all)
  get_target_property(mlir_lib MLIRIR SOURCE_DIR)
  cmake_path(GET mlir_lib PARENT_PATH mlir_lib)
  endiff_precompile(support LLVMBinaryFormat)
  # Generated headers may be compiled in only where their generators are not built from these libraries.
  if(ENDIFF_NATIVE_TOOLS)
    endiff_precompile(llvm LLVMCore intrinsics_gen)
    endiff_precompile(mlir MLIRIR mlir-headers)
    foreach(folder Analysis Bitcode CodeGen Frontend IR Passes Transforms)
      endiff_reuse(llvm "${LLVM_MAIN_SRC_DIR}/lib/${folder}")
    endforeach()
    endiff_reuse(mlir "${mlir_lib}")
    if(MLIR_INCLUDE_TESTS)
      cmake_path(REPLACE_FILENAME mlir_lib test/lib OUTPUT_VARIABLE test_lib)
      endiff_reuse(mlir "${test_lib}")
    endif()
  endif()
  endiff_reuse(support "${LLVM_MAIN_SRC_DIR}/lib")
  endiff_reuse(support "${mlir_lib}")
endfunction()

if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND NOT CMAKE_DISABLE_PRECOMPILE_HEADERS)
  cmake_language(DEFER CALL endiff_precompile_all)
endif()
