#!/bin/sh
# emulate.sh QEMU SYSROOT LIBRARY-FOLDERS PROGRAM [ARGUMENT...]
# Starts a program that a cross build has just made. One under `build-programs` is by now a script that starts qemu.
qemu=$1 sysroot=$2 folders=$3
shift 3
if [ "$(head -c 2 "$1")" = '#!' ]; then exec "$@"; fi
exec "$qemu" -L "$sysroot" -E "LD_LIBRARY_PATH=$folders" "$@"
