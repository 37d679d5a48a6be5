package lib.tools

import rego.v1

import input.context as settings

writers := {"sql.query", "file.write", "payments.transfer"}

limit := settings.limit

is_writer(step) if step.tool in writers

label(step) := "money" if startswith(step.tool, "payments.")

default tier(_) := "low"

tier(step) := "high" if step.parameters.amount > 1000

named contains step.id if some step in input.steps
