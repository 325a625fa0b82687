include "mlir/IR/OpBase.td"

def Lut_Dialect : Dialect {
  let name = "lut";
  let cppNamespace = "::lut";
  let summary = "Lookup tables";
}

def Lut_TableOp : Op<Lut_Dialect, "table"> {
  let summary = "A named table of 32-bit entries";
  let arguments = (ins SymbolNameAttr:$sym_name, I32ElementsAttr:$entries);
  let assemblyFormat = "$sym_name `=` $entries attr-dict";
}
