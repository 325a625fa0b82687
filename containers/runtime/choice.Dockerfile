# Records in /chosen which suite and version stand for a release, so that every host's image gets the same.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS choice
ARG MIRROR
ARG MLIR=19
ARG SUITES=bookworm
ARG ARCHITECTURES="s390x amd64"
ARG REPOSITORY
ARG APT_OPTIONS
# A new value keeps Docker from taking an earlier answer from its cache.
ARG ASKED
COPY runtime/lists runtime/choose /recipe/
RUN sh /recipe/choose "$SUITES" "$ARCHITECTURES" mlir-$MLIR-tools llvm-$MLIR libmlir-$MLIR llvm-$MLIR-tools > /chosen
