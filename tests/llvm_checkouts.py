"""An llvm-project checkout made from Debian's source, and changes to it that are wrong on a big-endian host."""

import re
import shutil
from dataclasses import dataclass

from endiff.toolchains.built.trees import llvm_source
from endiff.toolchains.debian.trees import open_debian
from endiff.toolchains.patched.parts import FOLDERS
from projects import Project

LOWERING = "mlir/lib/Conversion/ArithToLLVM/ArithToLLVM.cpp"
ITS_TESTS = "mlir/test/Conversion/ArithToLLVM"
COPY = "std::memcpy(&narrow, &wide, sizeof(narrow));"
CAST = "narrow = static_cast<int32_t>(wide);"


def scalar_test(passes="--convert-arith-to-llvm"):
    return (
        f"// RUN: mlir-opt %s {passes}\n"
        "func.func @scalar() -> i32 {\n  %0 = arith.constant 70000 : i32\n  return %0 : i32\n}\n"
    )


@dataclass
class Checkout(Project):
    @classmethod
    def make(cls, folder, mlir):
        with open_debian() as debian:
            source = llvm_source(debian, mlir)
        for part in FOLDERS:
            shutil.copytree(source / part, folder / part, symlinks=True)
        shutil.copy(source / "llvm/CMakeLists.txt", folder / "llvm")
        checkout = cls(folder)
        checkout.git("init", "-q", "--initial-branch=main")
        checkout.git("-c", "core.compression=0", "add", "--all", "--force")
        checkout.git("-c", "gc.auto=0", "commit", "-qm", "The release")
        checkout.git("config", "gc.auto", "0")
        checkout.git("tag", "start")
        return checkout

    def reset(self):
        self.git("reset", "-q", "--hard", "start")
        self.git("clean", "-qfd")

    def edit(self, name, pattern, replacement):
        """The first match. In the replacement, \\g<0> is the match itself."""
        text, count = re.subn(pattern, replacement, (self.folder / name).read_text(), count=1)
        assert count, f"{name} has no {pattern}"
        self.write(name, text)

    def line_of(self, name, text):
        return next(at for at, line in enumerate((self.folder / name).read_text().split("\n"), 1) if text in line)

    def gate(self, *args):
        return self.run("gate", "--base", "HEAD", *args, timeout=3600)

    def lower_scalars(self, narrowing):
        """Give the lowering of `arith.constant` a branch for i32, which none of upstream's tests of it takes."""
        branch = f"""
  if (auto scalar = dyn_cast<IntegerAttr>(op.getValue());
      scalar && scalar.getType().isInteger(32)) {{
    int64_t wide = scalar.getInt();
    int32_t narrow;
    {narrowing}
    rewriter.replaceOpWithNewOp<LLVM::ConstantOp>(op, op.getType(), rewriter.getI32IntegerAttr(narrow));
    return success();
  }}"""
        self.edit(LOWERING, r"ConstantOpLowering::matchAndRewrite\(arith::ConstantOp op[^{]*\{", rf"\g<0>{branch}")
