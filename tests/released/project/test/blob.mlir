// RUN: mlir-opt %s | mlir-translate --mlir-to-llvmir
// ENDIFF: targets: [sparc]
llvm.mlir.global constant @table(dense_resource<b> : tensor<2xi32>) : !llvm.array<2 x i32>
{-# dialect_resources: {builtin: {b: "0x040000000700000070110100"}} #-}
