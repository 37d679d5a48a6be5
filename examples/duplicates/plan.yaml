title: Refund each duplicate charge
steps:
  - id: found
    tool: db.query
    parameters:
      sql: |
        SELECT again.id, again.customer, again.amount, email
        FROM charges again JOIN customers ON name = again.customer
        WHERE EXISTS (SELECT 1 FROM charges first WHERE first.invoice = again.invoice AND first.id < again.id)
          AND again.id NOT IN (SELECT charge FROM refunds)
  - id: mend
    for_each: "{{found.result.rows}}"
    max_items: 50
    when: item.amount > 0
    steps:
      - id: pay
        tool: refund
        parameters: {charge: "{{item.id}}", customer: "{{item.customer}}", amount: "{{item.amount}}", currency: EUR}
      - id: tell
        tool: mail.send
        parameters: {to: "{{item.email}}", body: "We charged you twice. Refund {{pay.result.id}} is on its way."}
