# MLIR's tools for one host, from Debian's binary packages. They start qemu themselves, so
# the image needs no binfmt and no privileges.
#
#   docker build -f containers/runtime.Dockerfile --build-arg HOST=s390x -t mlir-s390x containers
#   docker run --rm -i mlir-s390x mlir-opt < model.mlir
#
# Another release needs the suite that has it: --build-arg MLIR=23 --build-arg SUITE=sid
ARG BASE=debian:bookworm-slim

# `--target emulators` is the image that runs programs for every target.
FROM ${BASE} AS emulators
ARG MIRROR APT_OPTIONS MACHINES="x86_64 aarch64 i386 s390x sparc64 sparc ppc64 mips aarch64_be armeb"
COPY runtime/lists runtime/unpack runtime/trust* /recipe/
RUN sh /recipe/unpack "$(dpkg --print-architecture)" /qemu --alone qemu-user-static \
 && for machine in $MACHINES; do \
      mv /qemu/usr/bin/qemu-$machine-static /usr/local/bin/; \
    done \
 && rm -r /qemu

FROM emulators AS tools
ARG HOST=s390x MLIR=19 TOOLS="mlir-opt mlir-translate opt llc" LIBRARIES SUITE VERSION MIRROR REPOSITORY APT_OPTIONS
COPY runtime/install-tools /recipe/
RUN architecture=$(echo $HOST | sed 's/x86_64/amd64/; s/aarch64/arm64/') home=/output/usr/lib/endiff \
 && sh /recipe/unpack $architecture /sysroot mlir-$MLIR-tools llvm-$MLIR --alone libmlir-$MLIR llvm-$MLIR-tools \
 && cd /sysroot/usr/lib/llvm-$MLIR \
 && files=$(for tool in $TOOLS; do find bin -name $tool; done; \
            for library in $LIBRARIES; do find lib -name "lib$library.so.*"; done) \
 && sh /recipe/install-tools $HOST /sysroot /output $files \
 && { cat /sysroot/versions/mlir-$MLIR-tools; find $home/bin $home/lib -type f | sed 's|^/output||'; } > $home/contents \
 && rm -r /sysroot

FROM ${BASE} AS runtime
COPY --from=tools /output /
