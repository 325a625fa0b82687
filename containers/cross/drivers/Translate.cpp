#include "mlir/Support/LLVM.h"
#include "mlir/Tools/mlir-translate/MlirTranslateMain.h"

namespace mlir {
void registerFromLLVMIRTranslation();
void registerFromSPIRVTranslation();
void registerToLLVMIRTranslation();
void registerToSPIRVTranslation();
} // namespace mlir

int main(int argc, char **argv) {
#ifdef ENDIFF_LLVM_IR
  mlir::registerFromLLVMIRTranslation();
  mlir::registerToLLVMIRTranslation();
#endif
#ifdef ENDIFF_SPIRV
  mlir::registerFromSPIRVTranslation();
  mlir::registerToSPIRVTranslation();
#endif
  return mlir::failed(mlir::mlirTranslateMain(argc, argv, "A slim mlir-translate"));
}
