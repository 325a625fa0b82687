#include "Lut.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<lut::LutDialect, mlir::memref::MemRefDialect>();
  lut::registerLowerPass();
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "Lookup table compiler\n", registry));
}
