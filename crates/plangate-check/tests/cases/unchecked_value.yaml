fires:
  - steps: [{tool: sh, parameters: {command: "rm -r 'a && ls"}}]
clean:
  - steps: [{tool: sh, parameters: {command: "rm -r 'a' && ls"}}]
