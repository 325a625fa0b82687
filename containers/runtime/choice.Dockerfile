# Records in /chosen which suite and version stand for a release, so that every host's image gets the same.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS choice
# A new value of ASKED keeps Docker from taking an earlier answer from its cache.
ARG MLIR=19 SUITE=bookworm ARCHITECTURES="s390x amd64" ASKED MIRROR REPOSITORY APT_OPTIONS
COPY runtime/lists runtime/offer runtime/trust* /recipe/
RUN sh /recipe/offer $SUITE "$ARCHITECTURES" mlir-$MLIR-tools llvm-$MLIR libmlir-$MLIR llvm-$MLIR-tools > /chosen
