#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"

#include "LutDialect.h.inc"
#define GET_OP_CLASSES
#include "LutOps.h.inc"

namespace lut {
void registerLowerPass();
}
