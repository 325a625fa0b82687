"""googletest's tests: each is a case, built against MLIR's archives for every host."""
