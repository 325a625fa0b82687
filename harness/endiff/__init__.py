"""A cross-endian test harness for MLIR."""

__version__ = "0.3.0"
