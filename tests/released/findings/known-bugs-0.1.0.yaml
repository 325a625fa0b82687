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
  - {constant: the rest of the output, digest: 76189a36c1a1321b, kind: other}
  reason: MLIR 19 does this.
- case: test/folded-away.mlir
  pipeline: [canonicalize-b593ff]
  hosts: [s390x]
  mlir: [19]
  verdict: differs
  findings:
  - {constant: the rest of the output, digest: 9d0e4839995a759e, kind: other}
  reason: MLIR 19 does this.
- case: test/model.mlir
  pipeline: [read-blobs]
  hosts: [s390x]
  mlir: [19]
  verdict: wrong
  step: 2
  findings:
  - {constant: '@of_i32', digest: 314c9d41fbb4e5b1, kind: byte-swap, index: 0, expected: '1', actual: '16777216'}
  - {constant: '@of_f32', digest: 3808c8f61700020f, kind: byte-swap, index: 0, expected: '1.0', actual: '4.6006e-41'}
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
