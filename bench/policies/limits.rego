package plangate.limits

deny contains {"rule": "wide_page", "step_id": step.id, "message": "Fetch at most 500 rows"} if {
	some step in input.steps
	step.tool == "crm.get_record"
	step.parameters.rows > 500
}

warn contains sprintf("%s has an empty note", [step.id]) if {
	some step in input.steps
	trim_space(step.parameters.note) == ""
}
