// RUN: mlir-opt %s %{fold} | mlir-translate --mlir-to-llvmir
llvm.mlir.global constant @record() : !llvm.struct<(i16, array<2 x i32>)> {
  %empty = llvm.mlir.undef : !llvm.struct<(i16, array<2 x i32>)>
  %tag = llvm.mlir.constant(258 : i16) : i16
  %table = llvm.mlir.constant(dense_resource<b> : tensor<2xi32>) : !llvm.array<2 x i32>
  %0 = llvm.insertvalue %tag, %empty[0] : !llvm.struct<(i16, array<2 x i32>)>
  %1 = llvm.insertvalue %table, %0[1] : !llvm.struct<(i16, array<2 x i32>)>
  llvm.return %1 : !llvm.struct<(i16, array<2 x i32>)>
}
{-# dialect_resources: {builtin: {b: "0x040000000700000070110100"}} #-}
