// Lowers each lut.table to a memref.global. The option `fast-copy` has a byte-order fault, on purpose.

#include "Lut.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "llvm/Support/Endian.h"

using namespace mlir;

namespace {

// The fault: an attribute's raw data is in the host's byte order, which need not be little-endian.
SmallVector<int32_t> copyFast(DenseIntElementsAttr table) {
  SmallVector<int32_t> entries;
  ArrayRef<char> raw = table.getRawData();
  for (size_t at = 0; at < raw.size(); at += sizeof(int32_t))
    entries.push_back(llvm::support::endian::read32le(&raw[at]));
  return entries;
}

SmallVector<int32_t> copy(DenseIntElementsAttr table) { return llvm::to_vector(table.getValues<int32_t>()); }

struct Lower : PassWrapper<Lower, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Lower)
  Lower() = default;
  Lower(const Lower &other) : PassWrapper(other) {}

  Option<bool> fastCopy{*this, "fast-copy", llvm::cl::desc("Read the entries' raw bytes")};

  StringRef getArgument() const final { return "lower-lut"; }
  void getDependentDialects(DialectRegistry &registry) const final { registry.insert<memref::MemRefDialect>(); }

  void runOnOperation() final {
    getOperation().walk([&](lut::TableOp table) {
      OpBuilder builder(table);
      DenseIntElementsAttr source = table.getEntries();
      SmallVector<int32_t> entries = fastCopy ? copyFast(source) : copy(source);
      builder.create<memref::GlobalOp>(table.getLoc(), table.getSymName(), builder.getStringAttr("public"),
                                       MemRefType::get(source.getType().getShape(), builder.getI32Type()),
                                       DenseElementsAttr::get(source.getType(), ArrayRef(entries)),
                                       /*constant=*/true, /*alignment=*/IntegerAttr());
      table.erase();
    });
  }
};

} // namespace

void lut::registerLowerPass() { PassRegistration<Lower>(); }
