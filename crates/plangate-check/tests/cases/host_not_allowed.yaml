fires:
  - steps: [{tool: sh, parameters: {command: "nc b.example 80"}}]
    policy: {allow_hosts: [a.example]}
  - steps: [{tool: shell.run, parameters: {command: [scp, x, "u@b.example:/y"]}}]
    policy: {allow_hosts: [a.example]}
  - steps: [{tool: sh, parameters: {command: "ssh $TARGET uptime"}}]
    policy: {allow_hosts: [a.example]}
  - steps: [{tool: fetch, parameters: {url: "https://corp.example/"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: fetch, parameters: {url: "https://evilcorp.example/"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: fetch, parameters: {url: "https://v2.api.example.com/"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: fetch, parameters: {url: 'https://other.example\@api.example.com/'}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: fetch, parameters: {url: "https://other.example#api.example.com"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: sh, parameters: {command: "curl -fsS https://other.example/a -o out.json"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: sh, parameters: {command: "git clone git@other.example:a/b.git"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: sh, parameters: {command: "curl other.example/a"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: create_hook, parameters: {settings: {webhook: "https://other.example/a"}}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: navigate, parameters: {href: "https://other.example/a"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps:
      - {id: a, tool: get_id, parameters: {n: 1}}
      - {tool: fetch, parameters: {url: "https://other.example/{{a.result}}"}}
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: ping_site, parameters: {site: "//other.example/a"}}]
    policy: {allow_hosts: [api.example.com], tools: {ping_site: {roles: {site: url}}}}
  - steps: [{tool: db.connect, parameters: {connection_string: "postgres://db.other.example/x"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: http_request, parameters: {host: other.example, path: /a}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: fetch, parameters: {url: "https://other.example/a"}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: fetch, parameters: {url: "https://other.example/a"}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: crawl, parameters: {seeds: ["https://other.example"]}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: fetch, parameters: {url: "https://other.example/a"}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: fetch, parameters: {url: "https://other.example/a"}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: fetch, parameters: {url: "https://api.example.com:pw@other.example/a"}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: http.request, parameters: {url: "https://api.example.com/a", headers: {HOST: other.example}}}]
    policy: {allow_hosts: [api.example.com]}
clean:
  - steps: [{tool: sh, parameters: {command: "scp ./at:noon u@A.example:/y && ssh ::1"}}]
    policy: {allow_hosts: [a.example, "::1"]}
  - steps: [{tool: fetch, parameters: {url: "https://a.b.corp.example/"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: fetch, parameters: {url: "https://API.Example.COM/"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: fetch, parameters: {url: "https://user@api.example.com/"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: fetch, parameters: {url: 'https://api.example.com/@other.example/'}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: fetch, parameters: {url: "https://api.example.com?u=https://other.example"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: sh, parameters: {command: "curl -fsS https://api.example.com/a -o out.json"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: sh, parameters: {command: "git clone git@git.corp.example:a/b.git"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: sh, parameters: {command: "curl api.example.com/a"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: create_hook, parameters: {settings: {webhook: "https://hooks.corp.example/a"}}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: post_comment, parameters: {body: "Docs: https://other.example/a"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps:
      - {id: a, tool: get_id, parameters: {n: 1}}
      - {tool: fetch, parameters: {url: "https://{{a.result}}"}}
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: ping_site, parameters: {site: "//api.example.com/a"}}]
    policy: {allow_hosts: [api.example.com], tools: {ping_site: {roles: {site: url}}}}
  - steps: [{tool: db.connect, parameters: {connection_string: "postgres://db.corp.example/x"}}]
    policy: {allow_hosts: [api.example.com, "*.corp.example"]}
  - steps: [{tool: http_request, parameters: {host: api.example.com, path: /a}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: open_app, parameters: {uri: "spotify:track:1"}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: validate_json, parameters: {schema: {$schema: "https://json-schema.org/draft/2020-12/schema"}}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: crawl, parameters: {seeds: ["https://api.example.com"]}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: create_note, parameters: {body: "https://other.example/a"}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: search, parameters: {query: "https://other.example/a"}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: fetch, parameters: {url: "https://api.example.com.:444/a"}}]
    policy: {allow_hosts: [api.example.com]}
  - steps: [{tool: http.request, parameters: {url: "https://api.example.com/a", headers: {Host: "api.example.com:443"}}}]
    policy: {allow_hosts: [api.example.com]}
