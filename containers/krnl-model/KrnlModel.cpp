// A model of how onnx-mlir lowers `krnl.global`, with some ways of mending its byte order.
// It is not onnx-mlir's code. It serves as a pass plugin, or linked into a driver.
//
// Operations are made by name because the LLVM dialect's headers would double the time to compile.

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

namespace {

enum class Strategy { Raw, SwapForBigTarget, SwapIfOrdersDiffer, LittleEndianBlobs, Typed };
enum class Order { Little, Big };

constexpr bool hostIsBig = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
constexpr size_t largestTypedBytes = 1024;
constexpr int64_t defaultAlignment = 16;

template <typename... Parts> std::string text(const Parts &...parts) {
  std::string joined;
  llvm::raw_string_ostream stream(joined);
  (stream << ... << parts);
  return stream.str();
}

SmallVector<Operation *> krnlGlobals(ModuleOp module) {
  SmallVector<Operation *> globals;
  module->walk([&](Operation *op) {
    if (op->getName().getStringRef() == "krnl.global")
      globals.push_back(op);
  });
  return globals;
}

/// The element itself, or one part of a complex element.
Type scalarOf(Type element) {
  auto complex = dyn_cast<ComplexType>(element);
  return complex ? complex.getElementType() : element;
}

unsigned bitsOf(Type scalar) { return scalar.isIndex() ? 64 : scalar.getIntOrFloatBitWidth(); }

bool swaps(Strategy strategy, bool isBlob, bool targetIsBig) {
  if (strategy == Strategy::Raw)
    return false;
  if (strategy == Strategy::SwapForBigTarget || (strategy == Strategy::LittleEndianBlobs && isBlob))
    return targetIsBig;
  return hostIsBig != targetIsBig;
}

/// The initial value of an `llvm.mlir.global`, and the LLVM type of its `count` elements.
struct Initializer {
  Attribute value;
  int64_t count;
  std::string element;
};

Initializer asString(ArrayRef<char> raw, Type element, bool swap) {
  std::string bytes(raw.begin(), raw.end());
  size_t width = (bitsOf(scalarOf(element)) + 7) / 8;
  for (size_t at = 0; swap && width && at + width <= bytes.size(); at += width)
    std::reverse(&bytes[at], &bytes[at] + width);
  return {StringAttr::get(element.getContext(), bytes), int64_t(bytes.size()), "i8"};
}

Initializer asTyped(ElementsAttr value) {
  Type element = value.getElementType();
  int64_t count = value.getNumElements();
  // MLIR cannot translate a blob of complex numbers, so that becomes an array of their parts.
  if (isa<ComplexType>(element) && isa<DenseResourceElementsAttr>(value)) {
    element = scalarOf(element);
    count *= 2;
  }
  // LLVM has no signedness, no index and no floats of a byte or less.
  if (!isa<ComplexType>(element) && (!isa<FloatType>(element) || bitsOf(element) <= 8))
    element = IntegerType::get(element.getContext(), bitsOf(element));
  auto flat = RankedTensorType::get({count}, element);
  Type scalar = scalarOf(element);
  std::string name = scalar == element ? text(element) : text("struct<(", scalar, ", ", scalar, ")>");
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
    return {DenseResourceElementsAttr::get(flat, resource.getRawHandle()), count, name};
  return {DenseElementsAttr::getFromRawBuffer(flat, cast<DenseElementsAttr>(value).getRawData()), count, name};
}

/// A memref of the global `symbol`: a descriptor with 64-bit indices, as the memref lowering expects it.
Value describe(OpBuilder &builder, Location loc, StringAttr symbol, MemRefType type) {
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
                            llvm::cl::init(Order::Little),
                            llvm::cl::values(clEnumValN(Order::Little, "little", "little-endian"),
                                             clEnumValN(Order::Big, "big", "big-endian"))};

  void getDependentDialects(DialectRegistry &registry) const final {
    registry.addExtension(+[](MLIRContext *context, BuiltinDialect *) { context->getOrLoadDialect("llvm"); });
  }

  void runOnOperation() final {
    for (Operation *op : krnlGlobals(getOperation())) {
      if (const char *problem = check(op)) {
        op->emitError("the Krnl model ") << problem;
        return signalPassFailure();
      }
      lower(op);
    }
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

  Initializer initializer(ElementsAttr value) {
    Type element = value.getElementType();
    bool targetIsBig = targetOrder == Order::Big;
    if (strategy == Strategy::Typed)
      return asTyped(value);
    if (auto resource = dyn_cast<DenseResourceElementsAttr>(value))
      return asString(resource.getRawHandle().getBlob()->getData(), element, swaps(strategy, true, targetIsBig));
    auto dense = cast<DenseElementsAttr>(value);
    if (dense.isSplat() || element.isInteger(1) || dense.getRawData().size() <= largestTypedBytes)
      return asTyped(value);
    return asString(dense.getRawData(), element, swaps(strategy, false, targetIsBig));
  }

  void lower(Operation *op) {
    auto module = op->getParentOfType<ModuleOp>();
    Operation *outermost = module.getBody()->findAncestorOpInBlock(*op);
    OpBuilder builder(outermost);
    auto symbol = op->getAttrOfType<StringAttr>("name");
    auto postfix = module->getAttrOfType<StringAttr>("onnx-mlir.symbol-postfix");
    if (postfix && !postfix.getValue().empty())
      symbol = builder.getStringAttr(symbol.getValue() + "_" + postfix.getValue());
    auto alignment = op->getAttrOfType<IntegerAttr>("alignment");

    Initializer initial = initializer(cast<ElementsAttr>(op->getAttr("value")));
    Type type = parseType(text("!llvm.array<", initial.count, " x ", initial.element, ">"), &getContext());
    if (!type)
      return signalPassFailure();
    OperationState global(op->getLoc(), "llvm.mlir.global");
    global.addAttribute("sym_name", symbol);
    global.addAttribute("global_type", TypeAttr::get(type));
    global.addAttribute("value", initial.value);
    global.addAttribute("constant", builder.getUnitAttr());
    global.addAttribute("linkage", parseAttribute("#llvm.linkage<internal>", &getContext()));
    global.addAttribute("alignment", builder.getI64IntegerAttr(alignment ? alignment.getValue().getSExtValue()
                                                                         : defaultAlignment));
    global.addRegion();
    builder.create(global);

    if (!op->use_empty()) {
      builder.setInsertionPoint(op);
      Value result = op->getResult(0);
      result.replaceAllUsesWith(describe(builder, op->getLoc(), symbol, cast<MemRefType>(result.getType())));
    }
    op->erase();
  }
};

/// A front end makes its blobs like this: from numbers in memory, and so in the host's byte order.
struct MakeResource : PassWrapper<MakeResource, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MakeResource)

  StringRef getArgument() const final { return "krnl-model-make-resource"; }
  StringRef getDescription() const final { return "Move each krnl.global's dense value into a host-order blob"; }

  void runOnOperation() final {
    for (Operation *op : krnlGlobals(getOperation())) {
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

extern "C" LLVM_ATTRIBUTE_WEAK PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "KrnlModel", "1", [] {
            PassRegistration<Lower>();
            PassRegistration<MakeResource>();
          }};
}
