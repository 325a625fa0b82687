#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

// Written by registrations.py.
void registerChosenParts(mlir::DialectRegistry &registry);

int main(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registerChosenParts(registry);
  return mlir::asMainReturnCode(mlir::MlirOptMain(argc, argv, "A slim mlir-opt\n", registry));
}
