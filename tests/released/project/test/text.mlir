// RUN: mlir-opt %s %{fold} | mlir-opt
func.func @branch(%a: f32, %b: f32) -> f32 {
  %all = arith.constant dense<"0x0302010700002C0100"> : tensor<3xi24>
  %at = arith.constant 1 : index
  %seven = arith.constant 7 : i24
  %one = tensor.extract %all[%at] : tensor<3xi24>
  %same = arith.cmpi eq, %one, %seven : i24
  %chosen = arith.select %same, %a, %b : f32
  return %chosen : f32
}
