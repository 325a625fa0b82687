// REQUIRES: ours
// RUN: mlir-opt %s %{fold}
// ENDIFF: expect: {table: [7, 70000]}
// ENDIFF: preserves: true
memref.global constant @table : memref<2xi32> = dense<[7, 70000]>
