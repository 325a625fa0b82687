# What a project needs of a pinned LLVM: the libraries in ENDIFF_LINKED, and the target `endiff-headers`.

# One header often includes those of every dialect or pass, and `mlir-headers` leaves some of them out.
function(endiff_generate_headers folder)
  get_directory_property(targets DIRECTORY "${folder}" BUILDSYSTEM_TARGETS)
  list(FILTER targets EXCLUDE REGEX "DocGen$")
  if(targets)
    add_dependencies(endiff-headers ${targets})
  endif()
  get_directory_property(folders DIRECTORY "${folder}" SUBDIRECTORIES)
  foreach(below IN LISTS folders)
    endiff_generate_headers("${below}")
  endforeach()
endfunction()

add_custom_target(endiff-headers)
endiff_generate_headers("${LLVM_MAIN_INCLUDE_DIR}/llvm")
endiff_generate_headers("${mlir}/include/mlir")
add_dependencies(endiff-tools endiff-headers ${ENDIFF_LINKED})
