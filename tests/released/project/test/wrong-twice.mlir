// RUN: mlir-opt %s --mlir-print-elementsattrs-with-hex-if-larger=0 | mlir-opt --mlir-print-elementsattrs-with-hex-if-larger=0
memref.global constant @table : memref<3xi24> = dense<[66051, 7, 300]>
