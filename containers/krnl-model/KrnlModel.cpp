// A model of how onnx-mlir lowers `krnl.global`, with some ways of mending its byte order.
// It is not onnx-mlir's code. It serves as a pass plugin, or linked into a driver.
//
// Operations are made by name because the LLVM dialect's headers would double the time to compile.

#include "FrontEnd.h"
#include "Initializers.h"
#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"
#include "llvm/ADT/StringExtras.h"

namespace {

enum class Order { OfLayout, Little, Big };

constexpr const char *sideFileName = "model.constants.bin";
constexpr const char *external = "om_external_constant_"; // starts the names of the globals that describe that file

/// A memref of the global `symbol`: a descriptor with 64-bit indices, as the memref lowering expects it.
/// A global that `isPointer` holds the address of the data, and not the data.
Value describe(OpBuilder &builder, Location loc, StringAttr symbol, bool isPointer, MemRefType type) {
  auto make = [&](StringRef name, Type result, ValueRange operands, ArrayRef<NamedAttribute> attributes) {
    return builder.create(loc, builder.getStringAttr(name), operands, result, attributes)->getResult(0);
  };
  int64_t rank = type.getRank();
  std::string extents = rank ? text(", array<", rank, " x i64>") : "";
  Type layout = parseType(text("!llvm.struct<(ptr, ptr, i64", extents, extents, ")>"), builder.getContext());
  Value descriptor = make("llvm.mlir.undef", layout, {}, {});
  auto insert = [&](ArrayRef<int64_t> position, Value field) {
    descriptor = make("llvm.insertvalue", layout, {descriptor, field},
                      builder.getNamedAttr("position", builder.getDenseI64ArrayAttr(position)));
  };
  auto number = [&](int64_t n) {
    return make("llvm.mlir.constant", builder.getI64Type(), {},
                builder.getNamedAttr("value", builder.getI64IntegerAttr(n)));
  };
  Value address = make("llvm.mlir.addressof", parseType("!llvm.ptr", builder.getContext()), {},
                       builder.getNamedAttr("global_name", FlatSymbolRefAttr::get(symbol)));
  if (isPointer)
    address = make("llvm.load", address.getType(), address, {});
  insert({0}, address);
  insert({1}, address);
  insert({2}, number(0));
  for (int64_t axis = rank - 1, stride = 1; axis >= 0; stride *= type.getDimSize(axis--)) {
    insert({3, axis}, number(type.getDimSize(axis)));
    insert({4, axis}, number(stride));
  }
  return make("builtin.unrealized_conversion_cast", type, descriptor, {});
}

struct Lower : PassWrapper<Lower, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Lower)
  Lower() = default;
  Lower(const Lower &other) : PassWrapper(other) {}

  StringRef getArgument() const final { return "krnl-model-lower"; }
  StringRef getDescription() const final { return "Lower krnl.global in a model of onnx-mlir's way"; }

  Option<Strategy> strategy{
      *this, "strategy", llvm::cl::desc("What to do about byte order"), llvm::cl::init(Strategy::Raw),
      llvm::cl::values(
          clEnumValN(Strategy::Raw, "raw", "copy the host's bytes"),
          clEnumValN(Strategy::SwapForBigTarget, "swap-for-big-target", "swap if the target is big-endian"),
          clEnumValN(Strategy::SwapIfOrdersDiffer, "swap-if-orders-differ", "swap if host and target differ"),
          clEnumValN(Strategy::LittleEndianBlobs, "little-endian-blobs",
                     "the same, with blobs taken as little-endian"),
          clEnumValN(Strategy::Typed, "typed", "keep the element type"))};
  Option<Order> targetOrder{*this, "target-order", llvm::cl::desc("The target's byte order"),
                            llvm::cl::init(Order::OfLayout),
                            llvm::cl::values(clEnumValN(Order::OfLayout, "layout", "as llvm.data_layout says"),
                                             clEnumValN(Order::Little, "little", "little-endian"),
                                             clEnumValN(Order::Big, "big", "big-endian"))};
  Option<bool> toFile{*this, "store-constants-to-file", llvm::cl::desc("Move large constants to a side file"),
                      llvm::cl::init(false)};

  void getDependentDialects(DialectRegistry &registry) const final {
    registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) { context->getOrLoadDialect("llvm"); });
  }

  void runOnOperation() final {
    std::string sideFile;
    for (Operation *op : operationsNamed(getOperation(), "krnl.global")) {
      if (const char *problem = check(op)) {
        op->emitError("the Krnl model ") << problem;
        return signalPassFailure();
      }
      lower(op, sideFile);
    }
    if (!sideFile.empty())
      writeSideFile(sideFile);
  }

  const char *check(Operation *op) {
    Attribute value = op->getAttr("value");
    auto resource = dyn_cast_or_null<DenseResourceElementsAttr>(value);
    if (!getContext().getLoadedDialect("llvm"))
      return "needs a driver with the llvm dialect";
    if (!op->getAttrOfType<StringAttr>("name"))
      return "needs a name";
    if (!(resource || isa_and_nonnull<DenseElementsAttr>(value)) ||
        !scalarOf(cast<ElementsAttr>(value).getElementType()).isIntOrIndexOrFloat())
      return "needs a dense or dense_resource value of numbers";
    if (resource && !resource.getRawHandle().getBlob())
      return "needs the resource's data";
    auto type = op->getNumResults() == 1 ? dyn_cast<MemRefType>(op->getResult(0).getType()) : nullptr;
    if (!op->use_empty() && !(type && type.hasStaticShape()))
      return "needs one result, a memref of static shape";
    return nullptr;
  }

  bool targetIsBig() {
    if (targetOrder != Order::OfLayout)
      return targetOrder == Order::Big;
    auto layout = getOperation()->getAttrOfType<StringAttr>("llvm.data_layout");
    return layout && llvm::is_contained(llvm::split(layout.getValue(), '-'), "E");
  }

  static bool isLarge(ElementsAttr value) {
    if (value.getElementType().isInteger(1))
      return false;
    if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
      return resource.getRawHandle().getBlob()->getData().size() > largestTypedBytes;
    return !value.isSplat() && cast<DenseElementsAttr>(value).getRawData().size() > largestTypedBytes;
  }

  Initializer initializer(ElementsAttr value) {
    if (strategy == Strategy::Typed || !(isa<DenseResourceElementsAttr>(value) || isLarge(value)))
      return asTyped(value);
    return asString(&getContext(), bytesFor(value, strategy, targetIsBig()));
  }

  /// Gives the global's symbol: `name`, and the module's postfix in lower case.
  StringAttr addGlobal(OpBuilder &builder, Location loc, std::string name, Initializer initial, int64_t alignment) {
    auto postfix = getOperation()->getAttrOfType<StringAttr>("onnx-mlir.symbol-postfix");
    if (postfix && !postfix.getValue().empty())
      name += "_" + postfix.getValue().lower();
    StringAttr symbol = builder.getStringAttr(name);
    Type type = parseType(initial.type, &getContext());
    if (!type) {
      signalPassFailure();
      return symbol;
    }
    OperationState global(loc, "llvm.mlir.global");
    global.addAttribute("sym_name", symbol);
    global.addAttribute("global_type", TypeAttr::get(type));
    if (initial.value) {
      global.addAttribute("value", initial.value);
      global.addAttribute("constant", builder.getUnitAttr());
    }
    global.addAttribute("linkage", parseAttribute("#llvm.linkage<internal>", &getContext()));
    global.addAttribute("alignment", builder.getI64IntegerAttr(alignment));
    global.addRegion();
    builder.create(global);
    return symbol;
  }

  void lower(Operation *op, std::string &sideFile) {
    OpBuilder builder(op->getParentOfType<ModuleOp>().getBody()->findAncestorOpInBlock(*op));
    Location loc = op->getLoc();
    std::string name = op->getAttrOfType<StringAttr>("name").str();
    auto value = cast<ElementsAttr>(op->getAttr("value"));
    auto asked = op->getAttrOfType<IntegerAttr>("alignment");
    int64_t alignment = asked && asked.getValue().isStrictlyPositive() ? asked.getValue().getSExtValue()
                                                                       : defaultAlignment;
    bool isExternal = toFile && isLarge(value);
    StringAttr symbol;
    if (isExternal) {
      sideFile.resize(llvm::alignTo(sideFile.size(), alignment));
      Initializer offset{builder.getI64IntegerAttr(sideFile.size()), "i64"};
      addGlobal(builder, loc, text(external, "offset_", name), offset, 8);
      symbol = addGlobal(builder, loc, text(external, "data_", name), {nullptr, "!llvm.ptr"}, 8);
      sideFile += bytesFor(value, strategy, targetIsBig());
    } else {
      symbol = addGlobal(builder, loc, name, initializer(value), alignment);
    }
    if (!op->use_empty()) {
      builder.setInsertionPoint(op);
      Value result = op->getResult(0);
      result.replaceAllUsesWith(describe(builder, loc, symbol, isExternal, cast<MemRefType>(result.getType())));
    }
    op->erase();
  }

  /// The module records the file's name and size, and the byte order of the host that wrote it.
  void writeSideFile(const std::string &bytes) {
    std::error_code error;
    llvm::raw_fd_ostream file(sideFileName, error);
    if (error) {
      getOperation()->emitError("the Krnl model cannot write ") << sideFileName << ": " << error.message();
      return signalPassFailure();
    }
    file << bytes;
    OpBuilder builder = OpBuilder::atBlockBegin(getOperation().getBody());
    Location loc = getOperation().getLoc();
    addGlobal(builder, loc, text(external, "filename"), asString(&getContext(), text(sideFileName, '\0')), 1);
    addGlobal(builder, loc, text(external, "filesize"), {builder.getI64IntegerAttr(bytes.size()), "i64"}, 8);
    addGlobal(builder, loc, text(external, "isLE"), {builder.getI8IntegerAttr(!hostIsBig), "i8"}, 1);
  }
};

} // namespace

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "KrnlModel", "1", [] {
            PassRegistration<Lower>();
            PassRegistration<MakeResource>();
            PassRegistration<FromOnnx>();
          }};
}
