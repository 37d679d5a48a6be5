title: Keep order totals in cents
steps:
  - id: backup
    tool: db.backup
    parameters: {path: scratch/before-cents.db}
  - id: add
    tool: db.execute
    parameters:
      sql: |
        ALTER TABLE orders ADD COLUMN cents INTEGER;
        UPDATE orders SET cents = CAST(total * 100 AS INTEGER) WHERE cents IS NULL
    undo: &restore {tool: db.restore, parameters: {path: "{{backup.result.path}}"}}
  - id: verify
    description: No order may gain or lose a cent.
    tool: db.query
    parameters: {sql: "SELECT id, total, cents FROM orders WHERE cents / 100.0 IS NOT total"}
    expect: {type: array, maxItems: 0}
    max_retries: 0
  - id: drop
    tool: db.execute
    parameters: {sql: ALTER TABLE orders DROP COLUMN total}
    undo: *restore
