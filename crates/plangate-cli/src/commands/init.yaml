## The built-in rules are on without any of this. `plangate explain` lists them,
## and `plangate schema policy` describes every key.

max_steps: 100
allow_paths: ["."]

## plangate keeps checkpoints of this folder, so that a rollback undoes what commands did in it.
workspace: .

## What plans may use.
# allow_tools: ["fs.*", "http.request", "refund_payment"]
# deny_commands: ["git push", "terraform apply"]
# allow_hosts: ["api.example.com"]
# max_transaction_amount: 500

## Limits across runs and sessions, and what always needs a person.
# budgets:
#   - {name: refunds, tools: ["refund*"], amount: 500, per: 24h}
# approval:
#   ask: [{tools: ["refund*"], above: 50}]

## The environment variables that {{secrets.NAME}} may read.
# secrets: [API_TOKEN]

## A rule can be off, a warning or a violation.
# rules:
#   risky_command: violation

## Your own tools: what they are, and how they run.
# tools:
#   refund_payment:
#     command: [python3, tools/refund.py]
#     moves_money: true
