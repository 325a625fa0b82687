fixtures: [test]
exclude: [drafts]
hosts: [native, s390x]
targets: []
mlir: 19
runtime: local
known-bugs: accepted.yaml
blob-order: little
substitutions:
  fold: --canonicalize
features: [ours]
timeout: 300
cache-size-mb: 1024
