fixtures: [test]
known-bugs: accepted.yaml
tools:
  native: {my-opt: le.sh}
  s390x: {my-opt: be.sh}
