"""From the bytes of a file to its constants, independently of MLIR. One module to a format."""
