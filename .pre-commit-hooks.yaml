- id: syncguard
  name: syncguard
  description: Checks the repository, or the applications named in args, against the last commit
  language: node
  entry: syncguard check --baseline-ref HEAD
  args: [--recursive]
  # A changed patch or base is no manifest by itself, so whole applications are checked.
  pass_filenames: false
  files: '(\.ya?ml|\.json|\.tpl|\.env|\.tgz|\.lock|Kustomization)$'
