// RUN: mlir-opt %s --emit-bytecode | mlir-opt
module attributes {c.v = sparse<[[0, 1], [1, 0]], [7, 300]> : tensor<2x2xi32>} {}
