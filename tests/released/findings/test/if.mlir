// RUN: mlir-translate --mlir-to-llvmir %s %if target=s390x{{.*}} %{ --mlir-disable-threading %}
llvm.mlir.global constant @g(dense_resource<b> : tensor<2xi32>) : !llvm.array<2 x i32>
{-# dialect_resources: {builtin: {b: "0x040000000700000070110100"}} #-}
