allow_tools: ["db.*"]
tools:
  db.query:
    command: [python3, db.py, query]
    effect: read
  db.execute:
    command: [python3, db.py, execute]
  db.backup:
    command: [python3, db.py, backup]
    # A backup is undone by restoring it, which also covers a later step that failed halfway.
    undo: {tool: db.restore, parameters: {path: "{{self.result.path}}"}}
  db.restore:
    command: [python3, db.py, restore]
    idempotent: true
