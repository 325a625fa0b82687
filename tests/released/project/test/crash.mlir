// RUN: mlir-opt %s
module attributes {c.v = dense<"0x02010000"> : tensor<64xi32>} {}
