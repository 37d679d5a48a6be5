tools:
  db.query: {command: [python3, shop.py, query], effect: read}
  mail.send: {command: [python3, shop.py, mail]}
  refund:
    command: [python3, shop.py, refund]
    undo: {tool: void, parameters: {refund: "{{self.result.id}}"}}
  void: {command: [python3, shop.py, void]}
budgets:
  - {name: refunds, tools: [refund], amount: 500, per: 24h}
