version: 1
bugs:
- case: test/blob.mlir
  pipeline: [mlir-to-llvmir-73bcab]
  hosts: [s390x]
  targets: [sparc]
  mlir: [19]
  verdict: wrong
  step: 2
  findings:
  - {constant: '@table', digest: 41f2b17141177236, kind: byte-swap, index: 0, expected: '7', actual: '117440512'}
  reason: MLIR 19 does this.
- case: test/crash.mlir
  pipeline: [print-3e462b]
  hosts: [s390x]
  mlir: [19]
  verdict: failed
  status: SIGABRT
  reason: MLIR 19 does this.
- case: test/exchange.mlir
  pipeline: [emit-bytecode-455486]
  hosts: [s390x-to-x86_64, x86_64-to-s390x]
  mlir: [19]
  verdict: wrong
  step: 2
  findings:
  - {constant: c.v, digest: 41f2b17141177236, kind: byte-swap, index: 0, expected: '7', actual: '117440512'}
  reason: MLIR 19 does this.
- case: test/folded-then-lowered.mlir
  pipeline: [canonicalize-819ff9]
  hosts: [x86_64]
  mlir: [19]
  verdict: differs
  step: 3
  findings:
  - {constant: '@element', digest: ac661973b19fc6ea, kind: other, index: 0, expected: '0', actual: '7'}
  reason: MLIR 19 does this.
- case: test/folded-then-lowered.mlir
  pipeline: [canonicalize-819ff9]
  hosts: [s390x]
  mlir: [19]
  verdict: differs
  step: 3
  findings:
  - {constant: '@element', digest: 8cc164cde7bf8330, kind: zeroed, index: 0, expected: '7', actual: '0'}
  reason: MLIR 19 does this.
- case: test/folded-then-printed.mlir
  pipeline: [canonicalize-c61f83]
  hosts: [x86_64]
  mlir: [19]
  verdict: differs
  step: 2
  findings:
  - {constant: '@element', digest: ac661973b19fc6ea, kind: other, index: 0, expected: '0', actual: '7'}
  reason: MLIR 19 does this.
- case: test/folded-then-printed.mlir
  pipeline: [canonicalize-c61f83]
  hosts: [s390x]
  mlir: [19]
  verdict: differs
  step: 2
  findings:
  - {constant: '@element', digest: 8cc164cde7bf8330, kind: zeroed, index: 0, expected: '7', actual: '0'}
  reason: MLIR 19 does this.
- case: test/initializer.mlir
  pipeline: [canonicalize-fabe33]
  hosts: [x86_64]
  mlir: [19]
  verdict: differs
  step: 2
  findings:
  - {constant: '@record#2', digest: ec465ebb1f6e7e92, kind: byte-swap, index: 0, expected: '117440512', actual: '7'}
  reason: MLIR 19 does this.
- case: test/initializer.mlir
  pipeline: [canonicalize-fabe33]
  hosts: [s390x]
  mlir: [19]
  verdict: differs
  step: 2
  findings:
  - {constant: '@record#2', digest: 41f2b17141177236, kind: byte-swap, index: 0, expected: '7', actual: '117440512'}
  reason: MLIR 19 does this.
- case: test/refused.mlir
  pipeline: [emit-bytecode-455486]
  hosts: [s390x-to-x86_64, x86_64-to-s390x]
  mlir: [19]
  verdict: wrong
  step: 2
  findings:
  - {constant: c.v, digest: ad0833e39bbacd11, kind: byte-swap, index: 1, expected: '7', actual: '117440512'}
  reason: MLIR 19 does this.
- case: test/text.mlir
  pipeline: [canonicalize-651beb]
  hosts: [x86_64]
  mlir: [19]
  verdict: differs
  step: 2
  findings:
  - {constant: the rest of the output, digest: fa636ae456cac789, kind: other}
  reason: MLIR 19 does this.
- case: test/text.mlir
  pipeline: [canonicalize-651beb]
  hosts: [s390x]
  mlir: [19]
  verdict: differs
  step: 2
  findings:
  - {constant: the rest of the output, digest: 26749e7fc7aa024c, kind: other}
  reason: MLIR 19 does this.
- case: test/wrong-twice.mlir
  pipeline: [print-d85eb8]
  hosts: [s390x]
  mlir: [19]
  verdict: wrong
  findings:
  - {constant: '@table', digest: b320619c3a930b1e, kind: zeroed, index: 1, expected: '7', actual: '0'}
  reason: MLIR 19 does this.
