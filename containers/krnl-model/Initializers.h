// What the value of a `krnl.global` becomes, under each way of dealing with byte order.

#pragma once

#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectResourceBlobManager.h"

namespace {

using namespace mlir;

enum class Strategy { Raw, SwapForBigTarget, SwapIfOrdersDiffer, LittleEndianBlobs, Typed };

constexpr bool hostIsBig = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
constexpr size_t largestTypedBytes = 1024;
constexpr int64_t defaultAlignment = 16;

template <typename... Parts> std::string text(const Parts &...parts) {
  std::string joined;
  llvm::raw_string_ostream stream(joined);
  (stream << ... << parts);
  return stream.str();
}

SmallVector<Operation *> operationsNamed(ModuleOp module, StringRef name) {
  SmallVector<Operation *> found;
  module->walk([&](Operation *op) {
    if (op->getName().getStringRef() == name)
      found.push_back(op);
  });
  return found;
}

/// The element itself, or one part of a complex element.
Type scalarOf(Type element) {
  auto complex = dyn_cast<ComplexType>(element);
  return complex ? complex.getElementType() : element;
}

unsigned bitsOf(Type scalar) { return scalar.isIndex() ? 64 : scalar.getIntOrFloatBitWidth(); }

bool swaps(Strategy strategy, bool isBlob, bool targetIsBig) {
  if (strategy == Strategy::Raw || strategy == Strategy::Typed)
    return false;
  if (strategy == Strategy::SwapForBigTarget || (strategy == Strategy::LittleEndianBlobs && isBlob))
    return targetIsBig;
  return hostIsBig != targetIsBig;
}

/// The bytes that MLIR holds for a dense or resource value, as `strategy` leaves them.
std::string bytesFor(ElementsAttr value, Strategy strategy, bool targetIsBig) {
  auto resource = dyn_cast<DenseResourceElementsAttr>(value);
  ArrayRef<char> raw =
      resource ? resource.getRawHandle().getBlob()->getData() : cast<DenseElementsAttr>(value).getRawData();
  std::string bytes(raw.begin(), raw.end());
  size_t width = (bitsOf(scalarOf(value.getElementType())) + 7) / 8;
  bool swap = swaps(strategy, bool(resource), targetIsBig);
  for (size_t at = 0; swap && width && at + width <= bytes.size(); at += width)
    std::reverse(&bytes[at], &bytes[at] + width);
  return bytes;
}

/// The initial value of an `llvm.mlir.global`, which may be null, and its type as text.
struct Initializer {
  Attribute value;
  std::string type;
};

Initializer asString(MLIRContext *context, const std::string &bytes) {
  return {StringAttr::get(context, bytes), text("!llvm.array<", bytes.size(), " x i8>")};
}

/// Dense values keep their shape, as arrays of arrays. Blobs become flat.
Initializer asTyped(ElementsAttr value) {
  Type element = value.getElementType();
  auto resource = dyn_cast<DenseResourceElementsAttr>(value);
  SmallVector<int64_t> shape(value.getShapedType().getShape());
  if (resource || shape.empty())
    shape = {value.getNumElements()};
  // MLIR cannot translate a blob of complex numbers, so that becomes an array of their parts.
  if (isa<ComplexType>(element) && resource) {
    element = scalarOf(element);
    shape[0] *= 2;
  }
  // LLVM has no signedness, no index and no floats of a byte or less.
  if (!isa<ComplexType>(element) && (!isa<FloatType>(element) || bitsOf(element) <= 8))
    element = IntegerType::get(element.getContext(), bitsOf(element));
  Type scalar = scalarOf(element);
  std::string type = scalar == element ? text(element) : text("struct<(", scalar, ", ", scalar, ")>");
  for (int64_t extent : llvm::reverse(shape))
    type = text("!llvm.array<", extent, " x ", type, ">");
  auto tensor = RankedTensorType::get(shape, element);
  if (resource)
    return {DenseResourceElementsAttr::get(tensor, resource.getRawHandle()), type};
  return {DenseElementsAttr::getFromRawBuffer(tensor, cast<DenseElementsAttr>(value).getRawData()), type};
}

} // namespace
