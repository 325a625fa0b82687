// RUN: mlir-opt %s --load-dialect-plugin=%lut-plugin --pass-pipeline='builtin.module(lower-lut{fast-copy})'
// ENDIFF: preserves: true

lut.table @squares = dense<[1, 4, 9, 16]> : tensor<4xi32>
