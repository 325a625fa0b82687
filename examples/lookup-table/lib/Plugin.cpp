#include "Lut.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"

extern "C" LLVM_ATTRIBUTE_WEAK mlir::DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Lut", "1", [](mlir::DialectRegistry *registry) {
            registry->insert<lut::LutDialect>();
            lut::registerLowerPass();
          }};
}
