// RUN: mlir-opt %s --canonicalize
func.func @add(%a: i24, %b: i24) -> i24 {
  %one = arith.constant 1 : index
  %table = arith.constant dense<"0x070000701101"> : tensor<2xi24>
  %e = tensor.extract %table[%one] : tensor<2xi24>
  %sum = arith.addi %a, %e : i24
  %product = arith.muli %sum, %b : i24
  return %product : i24
}
