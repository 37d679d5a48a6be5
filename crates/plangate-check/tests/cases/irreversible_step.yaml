fires:
  - steps: [{tool: publish_release, rollback_possible: false}]
  - steps: [{tool: http.request, parameters: {method: post, url: "https://example.com"}, rollback_possible: false}]
clean:
  - steps: [{tool: list_releases, rollback_possible: false}]
  - steps: [{tool: http.request, parameters: {url: "https://example.com"}, rollback_possible: false}]
  - steps: [{tool: tally, rollback_possible: false}]
    policy: {tools: {tally: {effect: read}}}
