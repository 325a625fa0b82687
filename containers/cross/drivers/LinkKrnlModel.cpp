// Registers the Krnl model's passes before `main`, so that a stock driver needs no change.

#include "mlir/Tools/Plugins/PassPlugin.h"

[[maybe_unused]] static const bool registered = (mlirGetPassPluginInfo().registerPassRegistryCallbacks(), true);
