// RUN: lut-opt %s --lower-lut
// ENDIFF: preserves: true

lut.table @squares = dense<[1, 4, 9, 16]> : tensor<4xi32>
