"""The tools of an llvm-project checkout: Debian's archives, linked again with the objects that the checkout changes."""
