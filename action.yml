name: syncguard
description: Check Kubernetes manifests for colliding selectors and changes to immutable fields
inputs:
  paths:
    description: Files and application folders, one to a line. Without them, the whole repository is checked
    default: ''
  baseline-ref:
    description: A Git revision to take as deployed. Without it, each folder's syncguard.lock is used, and with no paths a pull request's base
    default: ''
  fail-on:
    description: A severity or rule ids, with commas between them
    default: error
  args:
    description: More arguments for "syncguard check", one to a line
    default: ''
runs:
  using: composite
  steps:
    - id: install
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/scripts/install-for-action.sh"
    # Inputs arrive through the environment, so that none of their text is run.
    - shell: bash
      env:
        EXECUTABLE: ${{ steps.install.outputs.executable }}
        PATHS: ${{ inputs.paths }}
        BASELINE_REF: ${{ inputs.baseline-ref }}
        BASE_SHA: ${{ github.event.pull_request.base.sha }}
        FAIL_ON: ${{ inputs.fail-on }}
        ARGS: ${{ inputs.args }}
      run: |
        command=(node "$GITHUB_ACTION_PATH/dist/syncguard.js")
        [ -z "${EXECUTABLE:-}" ] || command=("$EXECUTABLE")
        command+=(check "--fail-on=$FAIL_ON")
        paths=()
        while IFS= read -r line; do [ -z "$line" ] || paths+=("$line"); done <<< "$PATHS"
        if [ "${#paths[@]}" = 0 ]; then
          command+=(--recursive)
          if [ -z "$BASELINE_REF" ] && [ -n "${BASE_SHA:-}" ]; then
            git cat-file -e "$BASE_SHA^{commit}" 2> /dev/null || git fetch --quiet --depth=1 origin "$BASE_SHA"
            BASELINE_REF=$BASE_SHA
          fi
        fi
        [ -z "$BASELINE_REF" ] || command+=("--baseline-ref=$BASELINE_REF")
        while IFS= read -r line; do [ -z "$line" ] || command+=("$line"); done <<< "$ARGS"
        # The second run decides the job.
        "${command[@]}" --format=markdown -- "${paths[@]}" >> "$GITHUB_STEP_SUMMARY" || true
        "${command[@]}" --format=github -- "${paths[@]}"
