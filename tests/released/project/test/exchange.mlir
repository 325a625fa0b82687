// RUN: mlir-opt %s --emit-bytecode | mlir-opt
module attributes {c.v = dense<[7, 70000]> : tensor<2xi32>} {}
