# Runs a compiler command, through the compiler cache $ENDIFF_COMPILER_CACHE if there is one.
# A precompiled header declares names that a file did not ask for, and a few files clash with them.
# So a file that fails is compiled again as its authors wrote it, and only that attempt is reported.
case " $* " in
*" -include-pch "*)
  ${ENDIFF_COMPILER_CACHE:+"$ENDIFF_COMPILER_CACHE"} "$@" 2>/dev/null && exit
  echo "Compiling again without the precompiled header"
  left=$#
  while [ "$left" -gt 0 ]; do
    case "$1 ${2-} ${4-}" in
    "-Xclang -include"*/cmake_pch.hxx*) taken=4 ;;
    *) taken=1 && set -- "$@" "$1" ;;
    esac
    shift "$taken"
    left=$((left - taken))
  done
  ;;
esac
exec ${ENDIFF_COMPILER_CACHE:+"$ENDIFF_COMPILER_CACHE"} "$@"
