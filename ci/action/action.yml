name: endiff
description: Install endiff, restore its toolchains and baselines, and run one endiff command.
inputs:
  arguments:
    description: The command, such as `check --host s390x`. It is split at spaces, and no shell reads it.
    default: check
  python:
    description: A Python of 3.11 or later. Ubuntu 22.04's `python3` is too old.
    default: python3
  cache-key:
    description: Tells apart jobs that need other toolchains or baselines, such as another host or MLIR release.
    default: default
  save-cache:
    description: Whether to save the cache after a run that passed. Pull requests can read only the main branch's.
    default: "true"
runs:
  using: composite
  steps:
    - id: installed
      name: Install endiff
      shell: bash
      env:
        PYTHON: ${{ inputs.python }}
        KEY: ${{ runner.arch }}-${{ inputs.cache-key }}
      run: |
        # shellcheck source=/dev/null
        . "$GITHUB_ACTION_PATH/../venv.sh"
        make_venv "$RUNNER_TEMP/endiff"
        "$RUNNER_TEMP/endiff/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../.."
        version=$("$RUNNER_TEMP/endiff/bin/endiff" --version | tr -cd 0-9.)
        echo "ENDIFF_CACHE=$RUNNER_TEMP/endiff-cache" >> "$GITHUB_ENV"
        echo "key=endiff-$version-$KEY-at-" >> "$GITHUB_OUTPUT"
    # A cache cannot be changed once it is saved, so each commit has its own, which starts from the latest.
    - id: restored
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/endiff-cache
        key: ${{ steps.installed.outputs.key }}${{ github.sha }}
        restore-keys: ${{ steps.installed.outputs.key }}
    - name: Run endiff
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        set -f
        # shellcheck disable=SC2086
        "$RUNNER_TEMP/endiff/bin/endiff" $ARGUMENTS
    # Only status 0 proves that every fetch succeeded: a fault's status 1 comes before a missing toolchain's 3.
    - if: ${{ success() && inputs.save-cache == 'true' && steps.restored.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/endiff-cache
        key: ${{ steps.restored.outputs.cache-primary-key }}
