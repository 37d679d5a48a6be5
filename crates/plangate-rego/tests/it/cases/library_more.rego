package lib.tools

import rego.v1

import input.plan as settings

title := settings.title

label(step) := kind if {
	some kind in ["sql", "file"]
	startswith(step.tool, kind)
}

named contains "plan" if settings.title
