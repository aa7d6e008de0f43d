# No repository or annotation can loosen what is set here.
mode: enforce
rules:
  immutable-selector: error
flux:
  audit: [] # globs of namespace/name
