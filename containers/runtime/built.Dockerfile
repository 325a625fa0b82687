# The tools of a toolchain that `endiff build` made, such as those for sparc64. The context is the
# toolchain's folder, with bin/ and sysroot/.
#
#   docker build -f containers/runtime.Dockerfile --target emulators -t endiff-emulators containers
#   docker build -f containers/runtime/built.Dockerfile --build-arg HOST=sparc64 -t mlir-sparc64 FOLDER
ARG BASE=debian:bookworm-slim
ARG EMULATORS=endiff-emulators

FROM ${EMULATORS} AS emulators

FROM ${BASE} AS runtime
ARG HOST=sparc64
COPY --from=emulators /usr/local/bin/qemu-${HOST}-static /usr/local/bin/
COPY . /usr/lib/endiff
RUN home=/usr/lib/endiff qemu=qemu-$HOST-static \
 && if [ $HOST = "$(uname -m)" ]; then qemu=; fi \
 && loader=$(find $home/sysroot -name 'ld-linux*.so*' -o -name 'ld64.so*' | head -n 1) \
 && for name in $(ls $home/bin); do \
      printf '#!/bin/sh\nexec %s %s --inhibit-cache --library-path %s --argv0 %s %s "$@"\n' \
        "$qemu" $loader $home/sysroot/lib/$HOST-linux-gnu $name $home/bin/$name > /usr/local/bin/$name \
      && chmod +x /usr/local/bin/$name && $name --version || exit; \
    done
