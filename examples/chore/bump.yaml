title: Bump the version to 1.4.1
steps:
  - id: clean
    tool: git.git_status
    parameters: {repo_path: .}
    expect: {type: string, pattern: working tree clean}
  - {id: branch, tool: git.git_create_branch, parameters: {repo_path: ., branch_name: release-1.4.1}}
  - {id: switch, tool: git.git_checkout, parameters: {repo_path: ., branch_name: release-1.4.1}}
  - {id: edit, tool: files.edit_file, parameters: {path: VERSION, edits: [{oldText: 1.4.0, newText: 1.4.1}]}}
  - {id: stage, tool: git.git_add, parameters: {repo_path: ., files: [VERSION]}}
  - {id: commit, tool: git.git_commit, parameters: {repo_path: ., message: Bump the version to 1.4.1}}
