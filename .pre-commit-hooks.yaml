- id: syncguard
  name: syncguard
  description: Checks the applications named in args against the last commit
  language: node
  entry: syncguard check --baseline-ref HEAD
  # A changed patch or base is no manifest by itself, so whole applications are checked.
  pass_filenames: false
  files: '(\.ya?ml|\.json|Kustomization)$'
