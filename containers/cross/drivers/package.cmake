# Lays out a toolchain that needs only an emulator: the tools, the libraries they load, and a description.
set(compiler "${CMAKE_CXX_COMPILER}")
if(ENDIFF_TRIPLE)
  list(APPEND compiler "--target=${ENDIFF_TRIPLE}")
endif()
if(CMAKE_SYSROOT)
  list(APPEND compiler "--sysroot=${CMAKE_SYSROOT}")
endif()

function(endiff_ship name folder)
  execute_process(COMMAND ${compiler} "-print-file-name=${name}"
    OUTPUT_VARIABLE path OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  get_filename_component(path "${path}" REALPATH)
  install(PROGRAMS "${path}" DESTINATION "sysroot${folder}" RENAME "${name}" COMPONENT endiff)
endfunction()

execute_process(COMMAND ${compiler} "-###" -x c /dev/null ERROR_VARIABLE link)
string(REGEX MATCH "\"-dynamic-linker\" \"([^\"]*)/([^\"/]+)\"" _ "${link}")
endiff_ship("${CMAKE_MATCH_2}" "${CMAKE_MATCH_1}")
foreach(library libc.so.6 libm.so.6 libgcc_s.so.1 libstdc++.so.6)
  endiff_ship(${library} "/lib/${CMAKE_SYSTEM_PROCESSOR}-linux-gnu")
endforeach()

install(PROGRAMS $<TARGET_FILE:${opt}> DESTINATION bin RENAME mlir-opt COMPONENT endiff)
install(PROGRAMS $<TARGET_FILE:${translate}> DESTINATION bin RENAME mlir-translate COMPONENT endiff)
if(ENDIFF_LLVM_TOOLS)
  install(PROGRAMS $<TARGET_FILE:opt> $<TARGET_FILE:llc> DESTINATION bin COMPONENT endiff)
endif()

string(REGEX REPLACE "[\\\"]" "\\\\\\0" options "${ENDIFF_OPTIONS}")
string(REGEX REPLACE "[^ ]+" "\"\\0\"" options "${options}")
string(REGEX REPLACE "\" +\"" "\", \"" options "${options}")
file(GENERATE OUTPUT toolchain.json CONTENT "{
  \"schema\": 1,
  \"host\": \"${CMAKE_SYSTEM_PROCESSOR}\",
  \"version\": \"${LLVM_VERSION_MAJOR}.${LLVM_VERSION_MINOR}.${LLVM_VERSION_PATCH}\",
  \"slim\": $<IF:$<BOOL:${ENDIFF_SLIM}>,true,false>,
  \"krnl_model\": $<IF:$<BOOL:${ENDIFF_KRNL_MODEL}>,true,false>,
  \"assertions\": $<IF:$<BOOL:${LLVM_ENABLE_ASSERTIONS}>,true,false>,
  \"test_dialect\": $<IF:$<AND:$<BOOL:${MLIR_INCLUDE_TESTS}>,$<NOT:$<BOOL:${ENDIFF_SLIM}>>>,true,false>,
  \"llvm_tools\": $<IF:$<BOOL:${ENDIFF_LLVM_TOOLS}>,true,false>,
  \"dialects\": \"${ENDIFF_DIALECTS}\",
  \"passes\": \"${ENDIFF_PASSES}\",
  \"options\": [${options}],
  \"origin\": \"${ENDIFF_ORIGIN}\"
}
")
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/toolchain.json" DESTINATION . COMPONENT endiff)
