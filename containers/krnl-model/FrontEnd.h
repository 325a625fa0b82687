// Models of what comes before the lowering: naming the constants, and making blobs of them.

#pragma once

#include "Initializers.h"
#include "mlir/Pass/Pass.h"

namespace {

/// A constant has no name until it becomes a global, so nothing but its bytes ties the two together.
struct FromOnnx : PassWrapper<FromOnnx, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(FromOnnx)

  StringRef getArgument() const final { return "krnl-model-from-onnx"; }
  StringRef getDescription() const final { return "Make each unused onnx.Constant a krnl.global, constant_N"; }

  void runOnOperation() final {
    int number = 0;
    for (Operation *op : operationsNamed(getOperation(), "onnx.Constant")) {
      auto value = op->getAttrOfType<ElementsAttr>("value");
      if (!value || !op->use_empty()) {
        op->emitError("the Krnl model needs an onnx.Constant with a value and no uses");
        return signalPassFailure();
      }
      OpBuilder builder(op);
      ArrayRef<int64_t> shape = value.getShapedType().getShape();
      OperationState global(op->getLoc(), "krnl.global");
      global.addAttribute("name", builder.getStringAttr(text("constant_", number++)));
      global.addAttribute("shape", builder.getI64ArrayAttr(shape));
      global.addAttribute("value", value);
      global.addTypes(MemRefType::get(shape, value.getElementType()));
      builder.create(global);
      op->erase();
    }
  }
};

/// A front end makes its blobs like this: from numbers in memory, and so in the host's byte order.
struct MakeResource : PassWrapper<MakeResource, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MakeResource)

  StringRef getArgument() const final { return "krnl-model-make-resource"; }
  StringRef getDescription() const final { return "Move each krnl.global's dense value into a host-order blob"; }

  void runOnOperation() final {
    for (Operation *op : operationsNamed(getOperation(), "krnl.global")) {
      auto name = op->getAttrOfType<StringAttr>("name");
      auto dense = op->getAttrOfType<DenseElementsAttr>("value");
      if (!name || !dense || !scalarOf(dense.getElementType()).isIntOrIndexOrFloat())
        continue;
      AsmResourceBlob blob = HeapAsmResourceBlob::allocateAndCopyWithAlign(bytesOf(dense), defaultAlignment);
      op->setAttr("value", DenseResourceElementsAttr::get(dense.getType(), name.getValue(), std::move(blob)));
    }
  }

  static SmallVector<char> bytesOf(DenseElementsAttr dense) {
    SmallVector<char> bytes;
    if (dense.getElementType().isInteger(1)) {
      llvm::append_range(bytes, dense.getValues<bool>());
      return bytes;
    }
    for (int64_t copies = dense.isSplat() ? dense.getNumElements() : 1; copies > 0; --copies)
      llvm::append_range(bytes, dense.getRawData());
    return bytes;
  }
};

} // namespace
