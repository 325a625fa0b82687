// RUN: mlir-opt %s %{fold} | mlir-opt --cse
func.func @element() -> i24 {
  %all = arith.constant dense<"0x0302010700002C0100"> : tensor<3xi24>
  %at = arith.constant 1 : index
  %one = tensor.extract %all[%at] : tensor<3xi24>
  return %one : i24
}
