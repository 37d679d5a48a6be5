fires:
  - steps: [{tool: note, parameters: {items: [{text: "acct-000, acct-12"}]}}]
    policy: {deny_tokens_regex: ['acct-\d+'], allow_tokens_regex: [acct-000]}
clean:
  - steps: [{tool: note, parameters: {items: [{text: "acct-000"}]}}]
    policy: {deny_tokens_regex: ['acct-\d+'], allow_tokens_regex: [acct-000]}
