- id: plangate
  name: plangate
  description: Check AI agents' plans of tool calls
  entry: plangate check
  language: python
  files: (^|/)plans/.*\.(json|jsonl|ya?ml)$|\.plan\.(json|ya?ml)$
