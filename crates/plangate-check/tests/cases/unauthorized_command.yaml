fires:
  - steps: [{tool: sh, parameters: {command: "LANG=C git -C app push"}}]
    policy: {deny_commands: [git push]}
  - steps: [{tool: sh, parameters: {command: "ls | xargs wget"}}]
    policy: {allow_commands: [ls, wc, xargs]}
clean:
  - steps: [{tool: sh, parameters: {command: "LANG=C git -C app pull"}}]
    policy: {deny_commands: [git push]}
  - steps: [{tool: sh, parameters: {command: "ls | wc -l"}}]
    policy: {allow_commands: [ls, wc, xargs]}
