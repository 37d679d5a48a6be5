title: Add the prices, format and test
steps:
  - id: add
    tool: fs.write
    parameters: {path: scratch/prices.csv, content: "tea,3\ncoffee , 4\n"}
  - id: format
    tool: shell.run
    parameters: {command: sh examples/tidy/format.sh}
  - id: test
    tool: shell.run
    parameters: {command: sh examples/tidy/test.sh}
