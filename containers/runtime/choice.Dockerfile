# Records in /chosen which suite and version stand for a release, so that every host's image gets the same.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS choice
# A new value of ASKED keeps Docker from taking an earlier answer from its cache.
ARG MLIR=19 SUITES=bookworm ARCHITECTURES="s390x amd64" ASKED MIRROR REPOSITORY APT_OPTIONS
COPY runtime/lists runtime/choose /recipe/
RUN sh /recipe/choose "$SUITES" "$ARCHITECTURES" mlir-$MLIR-tools llvm-$MLIR libmlir-$MLIR llvm-$MLIR-tools > /chosen
