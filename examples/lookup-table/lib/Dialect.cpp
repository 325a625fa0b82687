#include "Lut.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpImplementation.h"

#include "LutDialect.cpp.inc"
#define GET_OP_CLASSES
#include "LutOps.cpp.inc"

void lut::LutDialect::initialize() { addOperations<TableOp>(); }
