fires:
  - steps: [{tool: ping, expect: {status: 200}}]
  - steps: [{tool: ping, expect: {id: 7}}]
  - steps: [{tool: ping, expect: {type: array, maxitems: 0}}]
  - steps: [{tool: ping}]
    policy: {tools: {ping: {expect: {exit_code: 0}}}}
clean:
  - steps: [{tool: ping, expect: {required: [status], properties: {status: {const: 200}}}}]
  - steps: [{tool: ping, expect: {type: array, maxItems: 0, description: No rows, x-owner: ops}}]
  - steps: [{tool: ping, expect: {$ref: "#/$defs/text", $defs: {text: {type: string}}}}]
  - steps: [{tool: ping, expect: {}}]
