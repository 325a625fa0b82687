version: 1
bugs:
- case: test/erf.mlir
  pipeline: [canonicalize-b593ff]
  hosts: [x86_64]
  mlir: [19]
  verdict: differs
  findings:
  - {constant: '@f', digest: 3c74fbc07bd7b978, kind: other, index: 0, expected: '0.3893297011286642', actual: '0.38932970112866416'}
  reason: MLIR 19 does this.
- case: test/erf.mlir
  pipeline: [canonicalize-b593ff]
  hosts: [s390x]
  mlir: [19]
  verdict: differs
  findings:
  - {constant: '@f', digest: f57e1644d9820b3d, kind: other, index: 0, expected: '0.38932970112866416', actual: '0.3893297011286642'}
  reason: MLIR 19 does this.
- case: test/folded-away.mlir
  pipeline: [canonicalize-b593ff]
  hosts: [x86_64]
  mlir: [19]
  verdict: differs
  findings:
  - {constant: '@add', digest: ef8c096303f0e567, kind: other, index: 0, expected: no such constant, actual: '1 elements, i24'}
  - {constant: the rest of the output, digest: 76189a36c1a1321b, kind: other}
  reason: MLIR 19 does this.
- case: test/folded-away.mlir
  pipeline: [canonicalize-b593ff]
  hosts: [s390x]
  mlir: [19]
  verdict: differs
  findings:
  - {constant: '@add', digest: 98bc1bb51196e05d, kind: other, index: 0, expected: '1 elements, i24', actual: no such constant}
  - {constant: the rest of the output, digest: 9d0e4839995a759e, kind: other}
  reason: MLIR 19 does this.
- case: test/if.mlir
  pipeline: [mlir-to-llvmir-483252]
  hosts: [s390x]
  mlir: [19]
  verdict: wrong
  findings:
  - {constant: '@g', digest: 41f2b17141177236, kind: byte-swap, index: 0, expected: '7', actual: '117440512'}
  reason: MLIR 19 does this.
- case: test/manifest.mlir
  pipeline: [print-93fe59]
  hosts: [x86_64]
  mlir: [19]
  verdict: differs
  findings:
  - {constant: manifest.json, digest: 34e19dbc32857c02, kind: other}
  reason: MLIR 19 does this.
- case: test/manifest.mlir
  pipeline: [print-93fe59]
  hosts: [s390x]
  mlir: [19]
  verdict: differs
  findings:
  - {constant: manifest.json, digest: 4f087f4a751ab399, kind: other}
  reason: MLIR 19 does this.
- case: test/model.mlir
  pipeline: [read-blobs]
  hosts: [s390x]
  mlir: [19]
  verdict: wrong
  step: 2
  findings:
  - {constant: '@of_i32', digest: 304f7bc72107536e, kind: byte-swap, index: 0, expected: '1', actual: '16777216'}
  - {constant: '@of_f32', digest: c6a56aff7ce8cbc0, kind: byte-swap, index: 0, expected: '1.0', actual: '4.6006e-41'}
  reason: MLIR 19 does this.
- case: test/operand.mlir
  pipeline: [canonicalize-b593ff]
  hosts: [x86_64]
  mlir: [19]
  verdict: differs
  findings:
  - {constant: the rest of the output, digest: 6374d0f281c3545e, kind: other}
  reason: MLIR 19 does this.
- case: test/operand.mlir
  pipeline: [canonicalize-b593ff]
  hosts: [s390x]
  mlir: [19]
  verdict: differs
  findings:
  - {constant: the rest of the output, digest: 9956e918ed8ac00d, kind: other}
  reason: MLIR 19 does this.
