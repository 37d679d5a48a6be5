allow_tools: [http.request]
allow_hosts: [127.0.0.1]
max_transaction_amount: 100
approval: {signers: scratch/allowed_signers, quorum: 2}
