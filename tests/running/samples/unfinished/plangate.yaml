{
  "tools": {
    "look_up": {
      "command": [
        "cat"
      ],
      "effect": "read"
    },
    "book": {
      "command": [
        "tee",
        "-a",
        "ledger"
      ],
      "undo": {
        "tool": "unbook",
        "parameters": {
          "undo": "{{self.result.n}}"
        }
      }
    },
    "unbook": {
      "command": [
        "tee",
        "-a",
        "ledger"
      ]
    },
    "charge": {
      "command": [
        "tee",
        "-a",
        "ledger"
      ],
      "moves_money": true
    },
    "once_stocked": {
      "command": [
        "test",
        "-e",
        "stocked"
      ]
    },
    "client": {
      "command": [
        "tee",
        "-a",
        "ledger"
      ],
      "roles": {
        "command": "shell"
      }
    }
  },
  "secrets": [
    "K"
  ],
  "max_transaction_amount": 500,
  "approval": {
    "signers": "allowed_signers",
    "quorum": 2,
    "expires": 3153600000
  }
}
