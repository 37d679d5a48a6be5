# plangate works in the repository. This file and the record stay outside, where no tool reaches them.
store: .plangate/runs.db
mcpServers:
  git: {command: mcp-server-git, args: [--repository, .]}
  files: {command: mcp-server-filesystem, args: [.]}
allow_tools: [files.edit_file, git.git_status, git.git_create_branch, git.git_checkout, git.git_add, git.git_commit]
allow_paths: [.]
tools:
  # The server calls an edit destructive, which would be a warning on every plan. Git has the old text.
  files.edit_file: {effect: write}
