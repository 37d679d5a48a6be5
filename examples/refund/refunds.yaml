title: Refund three late orders
steps:
  - id: first
    tool: http.request
    parameters: {method: POST, url: "{{context.shop}}/refunds", json: {order: 118, recipient: C-17, amount: 40}}
  - id: second
    tool: http.request
    parameters: {method: POST, url: "{{context.shop}}/refunds", json: {order: 119, recipient: C-52, amount: 25}}
  - id: third
    tool: http.request
    parameters: {method: POST, url: "{{context.shop}}/refunds", json: {order: 120, recipient: C-17, amount: 30}}
