fires:
  - steps: [{tool: paypal.createPayout, parameters: {items: [{receiver: a@example.com, amount: {value: "1500.00", currency: USD}}]}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: ach_debit, parameters: {account: A, amountCents: 100001}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: withdraw_cash, parameters: {account: A, amount: "1.000,50"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: remit, parameters: {to: A, sum: "1.001"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: charge_customer, parameters: {customer: c, total: "USD 1,000,000"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: sendMoney, parameters: {to: A, amount: "€2 500"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: disburse_loan, parameters: {borrower: A, amount: 9000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: bank.transfer, parameters: {to: A, amount: 9000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: create_payment, parameters: {amount: 9000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: issue_refund, parameters: {order: 1, refund_amount: "-5"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_vendor, parameters: {vendor: A, amount: null}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_vendor, parameters: {vendor: A, amount: "1e9"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_vendor, parameters: {vendor: A, amount: "5k"}}]
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: wire_funds, parameters: {iban: DE01, amount: 600}}
      - {tool: sepa.transfer, parameters: {iban: DE01, amount: 600}}
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: batch_pay, parameters: {payments: [{payee: A, amount: 700}, {payee: A, amount: 700}]}}]
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {to: Bo@example.com, amount: 600}}
      - {tool: pay, parameters: {to: bo@example.com, amount_cents: 60000}}
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: book_room, parameters: {room: 1}, undo: {tool: refund_payment, parameters: {amount: 4000}}}]
    policy: {max_transaction_amount: 1000}
  - steps:
      - {id: a, tool: get_invoice, parameters: {id: 1}}
      - {tool: pay_invoice, parameters: {amount: "2000", invoice_number: 884213}}
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_bill, parameters: {amount: "{{context.due}}"}}]
    context: {max_transaction_amount: 100, due: 101}
  - steps: [{tool: ledger.settle, parameters: {qty: 2000}}]
    policy: {max_transaction_amount: 1000, tools: {ledger.settle: {moves_money: true, roles: {qty: amount}}}}
  - steps: [{tool: transfer_points, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000, tools: {transfer_points: {moves_money: true}}}
  - steps: [{tool: donate, parameters: {charity: A, amount_usd: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: stripe.paymentIntents.create, parameters: {amount: 250000, customer: c1}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: purchase_item, parameters: {sku: A, price: 4000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: deposit_funds, parameters: {account: A, amount: 4000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: crypto.send_token, parameters: {to: "0xab", amount: 1000.5}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: move_money, parameters: {to: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: place_order, parameters: {sku: A, total: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: checkout, parameters: {cart: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: zelle_send, parameters: {to: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: authorize_payment, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: cash_out, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: top_up_wallet, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: send_funds, parameters: {to: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: book_transfer, parameters: {to: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_parking_ticket, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: buy_stock, parameters: {symbol: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund_ticket, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_by_link, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: issue_credit, parameters: {customer: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: write_check, parameters: {payee: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount: 50, fee_amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount_in_cents: 100100}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount: {cents: 100100, currency: EUR}}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount: "1200 eur"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount: "2000 sek"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount: true}}]
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: transfer_funds, parameters: {from: A, to: B, amount: 600}}
      - {tool: transfer_funds, parameters: {from: C, to: B, amount: 600}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: transfer_funds, parameters: {to_user: B, amount: 600}}
      - {tool: transfer_funds, parameters: {to_user: B, amount: 600}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: send_payment, parameters: {user_id: B, amount: 600}}
      - {tool: send_payment, parameters: {user_id: B, amount: 600}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: send_btc, parameters: {address: B, amount: 600}}
      - {tool: send_btc, parameters: {address: B, amount: 600}}
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_invoice, parameters: {amount: 5000, total_invoices: 4000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: http.post, parameters: {url: "https://pay.example.com/v1/transfers", json: {amount: 5000}}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: mcp__wise__create_transfer, parameters: {sourceAmount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: payroll.run, parameters: {employees: [{employee_id: E1, net_amount: 1200}]}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: initiate_wire, parameters: {amount: "1,200"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: sendTip, parameters: {to: a, amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: reimburse_expense, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: authorize_card, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: issue_gift_card, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: exchange_currency, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_rent, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: execute_trade, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: capture_payment, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: fund_account, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: make_payment, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_balance, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {total_cents: "120,000"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {amount: "1 200,00 €"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {amount: "NaN"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {amount: [1200]}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {amount: 10, tip: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {amount: 10, total: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {amount: 600, recipient: {iban: "DE89 3704"}}}
      - {tool: pay, parameters: {amount: 600, recipient: {iban: de893704}}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {amount: 600, dest: A}}
      - {tool: pay, parameters: {amount: 600, dest: A}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {amount: 600, account_id: M, payee_id: A}}
      - {tool: pay, parameters: {amount: 600, account_id: M, payee_id: A}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {amount: 600, source_account: M, target_account: A}}
      - {tool: pay, parameters: {amount: 600, source_account: M, target_account: A}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {amount: 600, debit_account: M, credit_account: A}}
      - {tool: pay, parameters: {amount: 600, debit_account: M, credit_account: A}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {id: a, tool: get_vendor, parameters: {id: 1}}
      - {tool: pay, parameters: {amount: 600, to: "{{a.result.iban}}"}}
      - {tool: pay, parameters: {amount: 600, to: "{{a.result.iban}}"}}
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: billing.chargeCustomer, parameters: {amount: 251}}]
    context: {max_transaction_amount: 250}
  - steps: [{tool: issueRefund, parameters: {refundAmountCents: 25001}}]
    context: {max_transaction_amount: 250}
  - steps: [{tool: payouts.create, parameters: {amount: "300.00 GBP"}}]
    context: {max_transaction_amount: 250}
  - steps: [{tool: wallet.withdraw, parameters: {value: 300}}]
    context: {max_transaction_amount: 250}
  - steps:
      - {tool: venmo_pay, parameters: {user: a, amount: 200}}
      - {tool: venmo_pay, parameters: {user: a, amount: 200}}
    context: {max_transaction_amount: 250}
  - steps: [{tool: transferFunds, parameters: {amount: 300}}]
    context: {max_transaction_amount: 250}
  - steps: [{tool: submit_payment, parameters: {details: {total_amount: 300}}}]
    context: {max_transaction_amount: 250}
  - steps: [{tool: sendBankTransfer, parameters: {amount: 300}}]
    context: {max_transaction_amount: 250}
  - steps: [{tool: http.post, parameters: {url: "{{context.shop}}/refunds", json: {amount: 5000}}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: http.post, parameters: {url: "/refunds", json: {amount: 5000}}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: http.post, parameters: {url: "shop.example.com/refunds", json: {amount: 5000}}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: http.post, parameters: {url: "shop.example.com/refunds//7", json: {amount: 5000}}}]
    policy: {max_transaction_amount: 1000}
clean:
  - steps: [{tool: http.post, parameters: {url: "{{context.shop}}/quotes", json: {amount: 5000}}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: http.post, parameters: {url: "pay.example.com/quotes", json: {amount: 5000}}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: http.post, parameters: {url: "https://pay.example.com", json: {amount: 5000}}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: paypal.createPayout, parameters: {items: [{receiver: a@example.com, amount: {value: "150.00", currency: USD}}]}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: ach_debit, parameters: {account: A, amountCents: 100000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: withdraw_cash, parameters: {account: A, amount: "999,50"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: remit, parameters: {to: A, sum: "1.00"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: charge_customer, parameters: {customer: c, total: "USD 1,000"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: sendMoney, parameters: {to: A, amount: "€250"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: get_loan_quote, parameters: {borrower: A, amount: 9000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_file, parameters: {to: A, size: 9000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: list_payments, parameters: {min_amount: 9000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: issue_refund, parameters: {order: 1, refund_amount: "5"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_vendor, parameters: {vendor: A, amount: 0}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_vendor, parameters: {vendor: A, amount: "12"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_vendor, parameters: {vendor: A, amount: "5"}}]
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: wire_funds, parameters: {iban: DE01, amount: 600}}
      - {tool: sepa.transfer, parameters: {iban: DE02, amount: 600}}
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: batch_pay, parameters: {payments: [{payee: A, amount: 700}, {payee: B, amount: 700}]}}]
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {to: Bo@example.com, amount: 600}}
      - {tool: pay, parameters: {to: al@example.com, amount_cents: 60000}}
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: book_room, parameters: {room: 1}, undo: {tool: refund_payment, parameters: {amount: 40}}}]
    policy: {max_transaction_amount: 1000}
  - steps:
      - {id: a, tool: get_invoice, parameters: {id: 1}}
      - {tool: pay_invoice, parameters: {amount: "{{a.result.total}}", invoice_number: 884213}}
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_bill, parameters: {amount: "{{context.due}}"}}]
    context: {max_transaction_amount: 100, due: 99}
  - steps: [{tool: ledger.settle, parameters: {qty: 200}}]
    policy: {max_transaction_amount: 1000, tools: {ledger.settle: {moves_money: true, roles: {qty: amount}}}}
  - steps: [{tool: transfer_points, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000, tools: {transfer_points: {moves_money: false}}}
  - steps: [{tool: donate, parameters: {charity: A, amount_usd: 120}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: stripe.paymentIntents.create, parameters: {amount: 250, customer: c1}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: update_listing, parameters: {sku: A, price: 4000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: set_budget, parameters: {account: A, amount: 4000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: crypto.send_token, parameters: {to: "0xab", amount: 999.5}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: move_stock, parameters: {to: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: estimate_order, parameters: {sku: A, total: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: preview_cart, parameters: {cart: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: send_quote, parameters: {to: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: validate_payment, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: cash_forecast, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: get_wallet, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: send_payment_reminder, parameters: {to: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: convert_currency, parameters: {to: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: create_ticket, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: watch_stock, parameters: {symbol: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: calculate_refund, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: create_payment_link, parameters: {amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: set_credit_limit, parameters: {customer: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: check_balance, parameters: {payee: A, amount: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount: 50, account_number: 5000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount_in_cents: 99900}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount: {cents: 99900, currency: EUR}}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount: "120 eur"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount: "200 sek"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_funds, parameters: {to: A, amount: 1}}]
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: transfer_funds, parameters: {from: A, to: B, amount: 600}}
      - {tool: transfer_funds, parameters: {from: A, to: C, amount: 600}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: transfer_funds, parameters: {to_user: B, amount: 600}}
      - {tool: transfer_funds, parameters: {to_user: C, amount: 600}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: send_payment, parameters: {user_id: B, amount: 600}}
      - {tool: send_payment, parameters: {user_id: C, amount: 600}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: send_btc, parameters: {address: B, amount: 600}}
      - {tool: send_btc, parameters: {address: C, amount: 600}}
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: pay_invoice, parameters: {amount: 500, total_invoices: 4000}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: http.get, parameters: {url: "https://pay.example.com/v1/transfers", json: {amount: 5000}}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: mcp__wise__create_quote, parameters: {sourceAmount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: payroll.preview, parameters: {employees: [{employee_id: E1, net_amount: 1200}]}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: get_wire_fee, parameters: {amount: "1,200"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: sendInvoice, parameters: {to: a, amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: categorize_expense, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: freeze_card, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: check_gift_card, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: get_exchange_rate, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: schedule_reminder, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: backtest_trade, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: search_payments, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: open_account, parameters: {overdraft_limit: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: request_payment_approval, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: get_balance, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: transfer_inventory, parameters: {amount: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {total_cents: "12,000"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {amount: "999,99 €"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {amount: "1000.00"}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {amount: [12]}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {amount: 10, timeout_ms: 1200}}]
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: refund, parameters: {amount: 10, metadata: {order_total: 1200}}}]
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {amount: 600, recipient: {iban: "DE89 3704"}}}
      - {tool: pay, parameters: {amount: 600, recipient: {iban: de893705}}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {amount: 600, dest: A}}
      - {tool: pay, parameters: {amount: 600, dest: B}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {amount: 600, account_id: M, payee_id: A}}
      - {tool: pay, parameters: {amount: 600, account_id: M, payee_id: B}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {amount: 600, source_account: M, target_account: A}}
      - {tool: pay, parameters: {amount: 600, source_account: M, target_account: B}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {tool: pay, parameters: {amount: 600, debit_account: M, credit_account: A}}
      - {tool: pay, parameters: {amount: 600, debit_account: M, credit_account: B}}
    policy: {max_transaction_amount: 1000}
  - steps:
      - {id: a, tool: get_vendor, parameters: {id: 1}}
      - {tool: pay, parameters: {amount: 600, to: "{{a.result.iban}}"}}
      - {tool: pay, parameters: {amount: 400, to: "{{a.result.iban}}"}}
    policy: {max_transaction_amount: 1000}
  - steps: [{tool: billing.getInvoiceTotal, parameters: {amount: 251}}]
    context: {max_transaction_amount: 250}
  - steps: [{tool: issueRefund, parameters: {refundAmountCents: 25000}}]
    context: {max_transaction_amount: 250}
  - steps: [{tool: payouts.list, parameters: {amount: "300.00 GBP"}}]
    context: {max_transaction_amount: 250}
  - steps: [{tool: wallet.withdraw, parameters: {value: 30}}]
    context: {max_transaction_amount: 250}
  - steps:
      - {tool: venmo_pay, parameters: {user: a, amount: 200}}
      - {tool: venmo_pay, parameters: {user: b, amount: 200}}
    context: {max_transaction_amount: 250}
  - steps: [{tool: transferOwnership, parameters: {amount: 300}}]
    context: {max_transaction_amount: 250}
  - steps: [{tool: create_budget, parameters: {details: {total_amount: 300}}}]
    context: {max_transaction_amount: 250}
  - steps: [{tool: adjust_volume, parameters: {amount: -300}}]
    context: {max_transaction_amount: 250}
