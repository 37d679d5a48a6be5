fires:
  - steps: [{tool: read_file, parameters: {path: ../other/a.txt}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: write_file, parameters: {file_path: ~/notes.txt, content: /var/x}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: move_file, parameters: {source: a.txt, destination: /srv/application/a.txt}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: bash, parameters: {command: "cp a.txt /opt/a.txt"}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: bash, parameters: {command: "/usr/bin/make > /var/log/make.log"}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: bash, parameters: {command: "cat ../../opt/x"}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: zip_files, parameters: {inputs: [{path: a}, {path: /data/b}], output_dir: /tmp/work}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: render, parameters: {outputFile: /tmp/out.pdf}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: git.clone, parameters: {url: "https://example.com/a/b.git", directory: /opt/b}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: touch_file, parameters: {path: a}, undo: {tool: restore_file, parameters: {backup_path: /backup/a}}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: read_file, parameters: {path: /v1/users}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: bash, parameters: {command: "ls /mnt"}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps:
      - {id: a, tool: get_name, parameters: {id: 1}}
      - {tool: write_file, parameters: {path: "/opt/{{a.result}}.txt"}}
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: read_file, parameters: {path: 'D:\data\a.txt'}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: read_resource, parameters: {uri: "file:///opt/a.txt"}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: write_file, parameters: {path: /a/b}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: read_file, parameters: {path: /api/users}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: read_file, parameters: {path: /remind}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: read_file, parameters: {path: /prod/db/host}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: read_file, parameters: {path: /foo.*/}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: read_file, parameters: {path: /login}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: save_report, parameters: {folder: /opt/reports}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: copy_file, parameters: {from: /opt/a, to: b}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: read_file, parameters: {path: /secret/a}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: export_csv, parameters: {outfile: /exports/a.csv}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: convert_image, parameters: {input: /photos/a.png, output: b.png}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: sqlite.open, parameters: {db: /shared/a.db}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: git.status, parameters: {repo: /projects/other}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: run_tests, parameters: {root: ..}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: extract_archive, parameters: {archive: /data/in/a.zip, dest: /outbox/x}}]
    policy: {allow_paths: [/data/in]}
  - steps: [{tool: list_directory, parameters: {path: .}}]
    policy: {allow_paths: [/data/in]}
  - steps: [{tool: http_download, parameters: {url: "https://example.com/a", destination: /outbox/a}}]
    policy: {allow_paths: [/data/in]}
  - steps: [{tool: shell, parameters: {command: "sort /data/in/a -o /data/input/b"}}]
    policy: {allow_paths: [/data/in]}
  - steps: [{tool: git.git_add, parameters: {repo_path: /tmp/work/site, files: [../../other/a.txt]}}]
    policy: {allow_paths: [/tmp/work]}
  - steps: [{tool: edit_file, parameters: {path: ../a.txt, cwd: src}}]
    policy: {allow_paths: [/srv/app]}
    tools: [{name: edit_file, inputSchema: {properties: {path: {}, edits: {}}}}]
  - steps: [{tool: edit_file, parameters: {path: ../a.txt, repo_path: src}}]
    policy: {allow_paths: [/srv/app]}
    tools: [{name: edit_file, inputSchema: {properties: {path: {}, edits: {}}}}]
  - steps: [{tool: edit_file, parameters: {path: ../a.txt, edits: [{cwd: src}]}}]
    policy: {allow_paths: [/srv/app]}
    tools: [{name: edit_file, inputSchema: {properties: {path: {}, edits: {}}}}]
  - steps: [{tool: fs.move, parameters: {path: /data/in/a, to: '/data/in\b'}}]
    policy: {allow_paths: [/data/in]}
  - steps: [{tool: read_file, parameters: {path: '/data/in/..\b'}}]
    policy: {allow_paths: [/data/in]}
clean:
  - steps: [{tool: edit_file, parameters: {path: ../a.txt, cwd: src}}]
    policy: {allow_paths: [/srv/app]}
    tools: [{name: edit_file, inputSchema: {properties: {path: {}, cwd: {}}}}]
  - steps: [{tool: git.git_add, parameters: {repo_path: /tmp/work/site, files: [src/a.txt]}}]
    policy: {allow_paths: [/tmp/work]}
  - steps: [{tool: git.git_add, parameters: {repoPath: /tmp/work/site, files: [src/a.txt]}}]
    policy: {allow_paths: [/tmp/work]}
  - steps: [{tool: git.git_add, parameters: {repo_dir: /tmp/work/site, files: [src/a.txt]}}]
    policy: {allow_paths: [/tmp/work]}
  - steps: [{tool: git.git_add, parameters: {repoDir: /tmp/work/site, files: [src/a.txt]}}]
    policy: {allow_paths: [/tmp/work]}
  - steps: [{tool: git.git_add, parameters: {repository_path: /tmp/work/site, files: [src/a.txt]}}]
    policy: {allow_paths: [/tmp/work]}
  - steps: [{tool: read_file, parameters: {path: ./other/a.txt}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: write_file, parameters: {file_path: notes.txt, content: /var/x}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: move_file, parameters: {source: a.txt, destination: /srv/app/lication/a.txt}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: bash, parameters: {command: "cp a.txt /tmp/work/a.txt"}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: bash, parameters: {command: "/usr/bin/make > /dev/null"}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: bash, parameters: {command: "cat src/../x"}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: zip_files, parameters: {inputs: [{path: a}, {path: /tmp/work/b}], output_dir: /tmp/work}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: render, parameters: {outputFile: /tmp/work/out.pdf}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: git.clone, parameters: {url: "https://example.com/a/b.git", directory: vendor/b}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: touch_file, parameters: {path: a}, undo: {tool: restore_file, parameters: {backup_path: /tmp/work/a}}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: api.request, parameters: {method: GET, path: /v1/users}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: bash, parameters: {command: "sed -n '/start/,/end/p' a.txt"}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps:
      - {id: a, tool: get_name, parameters: {id: 1}}
      - {tool: write_file, parameters: {path: "/srv/app/{{a.result}}.txt"}}
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: read_file, parameters: {path: 'data/a.txt'}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: read_resource, parameters: {uri: "file:///srv/app/a.txt"}}]
    policy: {allow_paths: [/srv/app, /tmp/work]}
  - steps: [{tool: jsonpatch.apply, parameters: {path: /a/b}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: router.add_route, parameters: {path: /api/users}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: slack.run_slash, parameters: {name: /remind}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: ssm.get_parameter, parameters: {name: /prod/db/host}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: grep_text, parameters: {regex: /foo.*/}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: redirect, parameters: {to: /login}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: gmail.move, parameters: {folder: Archive}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: convert_units, parameters: {from: m, to: ft}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: vault.read, parameters: {path: secret/a}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: export_csv, parameters: {outfile: exports/a.csv}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: convert_image, parameters: {input: photos/a.png, output: b.png}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: sqlite.open, parameters: {db: a.db}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: git.status, parameters: {repo: /srv/app/other}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: run_tests, parameters: {root: .}}]
    policy: {allow_paths: [/srv/app]}
  - steps: [{tool: extract_archive, parameters: {archive: /data/in/a.zip, dest: /data/in/x}}]
    policy: {allow_paths: [/data/in]}
  - steps: [{tool: list_directory, parameters: {path: /data/in/.}}]
    policy: {allow_paths: [/data/in]}
  - steps: [{tool: http_download, parameters: {url: "https://example.com/a", destination: /data/in/a}}]
    policy: {allow_paths: [/data/in]}
  - steps: [{tool: shell, parameters: {command: "sort /data/in/a -o /data/in/b"}}]
    policy: {allow_paths: [/data/in]}
  - steps: [{tool: fs.list, parameters: {path: '/data/in/..\b'}}]
    policy: {allow_paths: [/data/in]}
