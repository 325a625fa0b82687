# Cross-compiles mlir-opt and mlir-translate for a big-endian host, from Debian's LLVM source package.
#
#   docker build -f containers/builder.Dockerfile --build-arg HOST=sparc64 -t endiff-builder:sparc64 containers
#   docker run --rm endiff-builder:sparc64 > sparc64.tar
#   endiff toolchain import sparc64.tar
#
# `--target probe` stops within minutes, once the build is configured and a big-endian program has run.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS source
ARG MLIR=19 MIRROR APT_OPTIONS
COPY runtime/use-mirror runtime/trust* /recipe/
RUN sh /recipe/use-mirror \
 && apt-get install -y --no-install-recommends \
      clang-${MLIR} llvm-${MLIR} mlir-${MLIR}-tools cmake ninja-build python3 qemu-user-static xz-utils \
 && apt-get clean
# Source packages come from the mirrors that the base image already uses, in either of apt's formats.
RUN find /etc/apt -name '*.sources' -exec sed -i 's/^Types: deb$/Types: deb deb-src/' {} + \
 && find /etc/apt -name '*.list' -exec sed -i '/^deb /{p;s/^deb /deb-src /}' {} + \
 && apt-get ${APT_OPTIONS} update \
 && mkdir /src /download && cd /download \
 && apt-get source --download-only llvm-toolchain-${MLIR} \
 && tar -xf llvm-toolchain-*.orig.tar.xz -C /src --strip-components=1 --exclude='*/llvm/test' \
      --wildcards --no-wildcards-match-slash '*/cmake' '*/llvm' '*/mlir' '*/third-party' \
 && rm -r /download

FROM source AS configured
ARG MLIR=19
ARG HOST=sparc64
RUN apt-get install -y --no-install-recommends binutils-${HOST}-linux-gnu libstdc++-12-dev-${HOST}-cross \
 && apt-get clean
COPY cross/llvm /recipe/cross/llvm
RUN CC=clang-${MLIR} CXX=clang++-${MLIR} cmake -G Ninja -S /src/llvm -B /build \
      -DENDIFF_TRIPLE=${HOST}-linux-gnu -DENDIFF_NATIVE_TOOLS=/usr/lib/llvm-${MLIR}/bin \
      -C /recipe/cross/llvm/options.cmake

FROM configured AS probe
ARG HOST=sparc64
ARG MLIR=19
COPY cross/Probe.cpp /recipe/cross/
RUN clang++-${MLIR} --target=${HOST}-linux-gnu -I /src/llvm/include -I /build/include \
      /recipe/cross/Probe.cpp -o /probe \
 && qemu-${HOST}-static -L /usr/${HOST}-linux-gnu /probe
ENV HOST=${HOST}
CMD qemu-${HOST}-static -L /usr/${HOST}-linux-gnu /probe

# Nearly all of the time goes here, so these layers depend on neither the drivers nor the Krnl model.
# There are several so that an interrupted build has somewhere to resume from.
FROM configured AS libraries
RUN nice -n 19 ninja -C /build -j "$(nproc)" LLVMObject LLVMProfileData
RUN nice -n 19 ninja -C /build -j "$(nproc)" LLVMFrontendOpenMP
RUN nice -n 19 ninja -C /build -j "$(nproc)" MLIROptLib MLIRTranslateLib MLIRTransforms
RUN nice -n 19 ninja -C /build -j "$(nproc)" MLIRArithToLLVM MLIRFuncToLLVM MLIRMemRefToLLVM \
      MLIRBuiltinToLLVMIRTranslation MLIRLLVMToLLVMIRTranslation MLIRLLVMIRToLLVMTranslation
RUN nice -n 19 ninja -C /build -j "$(nproc)" MLIRArithToSPIRV MLIRSPIRVTranslateRegistration

FROM libraries AS builder
ARG HOST=sparc64
ARG MLIR=19
# SLIM=OFF builds the stock tools. DIALECTS and PASSES are lists with commas, such as default,math.
ARG SLIM=ON
ARG DIALECTS=default
ARG PASSES=default
ARG CMAKE_OPTIONS=
COPY krnl-model /recipe/krnl-model
COPY cross/drivers /recipe/cross/drivers
RUN set -f && cmake /build -DLLVM_EXTERNAL_PROJECTS=endiff -DLLVM_EXTERNAL_ENDIFF_SOURCE_DIR=/recipe/cross/drivers \
      -DENDIFF_SLIM="${SLIM}" -DENDIFF_DIALECTS="${DIALECTS}" -DENDIFF_PASSES="${PASSES}" \
      -DENDIFF_ORIGIN="built from Debian's llvm-toolchain-${MLIR}" -DENDIFF_OPTIONS="${CMAKE_OPTIONS}" \
      ${CMAKE_OPTIONS} \
 && nice -n 19 ninja -C /build -j "$(nproc)" endiff-tools \
 && cmake --install /build --component endiff --prefix /toolchain
RUN for tool in /toolchain/bin/*; do \
      qemu-${HOST}-static -L /toolchain/sysroot "${tool}" --version || exit; \
    done
CMD ["tar", "-C", "/toolchain", "-c", "."]
