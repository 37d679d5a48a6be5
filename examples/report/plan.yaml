title: Rank this week's visitors
steps:
  - id: log
    description: Read the visit log
    tool: fs.read
    parameters: {path: examples/report/visits.txt}
  - id: copy
    description: Keep a copy to work on
    tool: fs.write
    parameters: {path: scratch/visits.txt, content: "{{log.result.content}}"}
  - id: rank
    description: Count the visits of each city
    tool: shell.run
    parameters: {command: "sort {{copy.parameters.path}} | uniq -c | sort -rn"}
  - id: report
    description: Write the report
    tool: fs.write
    parameters: {path: scratch/report.txt, content: "Visits by city\n\n{{rank.result.stdout}}"}
