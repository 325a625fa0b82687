# A compiler for one target. With `--target plugins` it also has one host's MLIR headers, in /headers.
#
#   docker build -f containers/runtime/compiler.Dockerfile --target compiler \
#     --build-arg PACKAGES='gcc-12-s390x-linux-gnu libc6-dev-s390x-cross' -t gcc-s390x containers
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS compiler
ARG MIRROR APT_OPTIONS
ARG PACKAGES="g++-12-s390x-linux-gnu libc6-dev-s390x-cross"
COPY runtime/use-mirror runtime/trust* /recipe/
RUN sh /recipe/use-mirror \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends $PACKAGES \
 && apt-get clean && rm -rf /var/lib/apt/lists/*

FROM compiler AS plugins
ARG ARCHITECTURE=s390x MLIR=19 SUITE MIRROR REPOSITORY APT_OPTIONS
COPY runtime/lists runtime/unpack runtime/trust* /recipe/
RUN sh /recipe/unpack $ARCHITECTURE /packages --alone llvm-$MLIR-dev libmlir-$MLIR-dev \
 && cp -rL /packages/usr/lib/llvm-$MLIR/include /headers \
 && rm -r /packages
