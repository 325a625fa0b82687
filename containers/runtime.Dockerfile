# mlir-opt and mlir-translate for one host, from Debian's binary packages. They start qemu themselves, so
# the image needs no binfmt and no privileges.
#
#   docker build -f containers/runtime.Dockerfile --build-arg HOST=s390x -t mlir-s390x containers
#   docker run --rm -i mlir-s390x mlir-opt < model.mlir
ARG BASE=debian:bookworm-slim

# `--target emulators` is the image that runs programs for every target.
FROM ${BASE} AS emulators
ARG MIRROR
COPY runtime/unpack /recipe/
RUN sh /recipe/unpack "$(dpkg --print-architecture)" /qemu --alone qemu-user-static \
 && for machine in x86_64 aarch64 i386 s390x sparc64 sparc; do \
      mv /qemu/usr/bin/qemu-$machine-static /usr/local/bin/; \
    done \
 && rm -r /qemu

FROM emulators AS tools
ARG MIRROR
ARG HOST=s390x
ARG MLIR=19
COPY runtime/install-tools /recipe/
# The native image has llc and opt too, since they share its libLLVM.
RUN packages=mlir-$MLIR-tools tools='mlir-opt mlir-translate' \
 && if [ $HOST = "$(uname -m)" ]; then packages="$packages llvm-$MLIR" tools="$tools llc opt"; fi \
 && sh /recipe/unpack "$(echo $HOST | sed 's/x86_64/amd64/; s/aarch64/arm64/')" /sysroot $packages \
 && cd /sysroot/usr/lib/llvm-$MLIR/bin \
 && sh /recipe/install-tools $HOST /sysroot /output $(printf './%s ' $tools) \
 && rm -r /sysroot

FROM ${BASE} AS runtime
COPY --from=tools /output /
