fixtures: [test]
projects:
  lookup-table:
    source: .
    tools: [lut-opt]
    plugins: {lut-plugin: LutPlugin}
