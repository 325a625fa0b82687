name: endiff
description: Install endiff, restore its toolchains, and run one endiff command.
inputs:
  arguments:
    description: The command, such as `check --host s390x`. It is split at spaces, and no shell reads it.
    default: check
  cache-key:
    description: Tells apart jobs that need other toolchains, such as another MLIR release.
    default: default
runs:
  using: composite
  steps:
    - name: Install endiff
      shell: bash
      run: |
        python3 -m venv "$RUNNER_TEMP/endiff"
        "$RUNNER_TEMP/endiff/bin/pip" install --quiet "$GITHUB_ACTION_PATH/../.."
        echo "ENDIFF_CACHE=$RUNNER_TEMP/endiff-cache" >> "$GITHUB_ENV"
        echo "ENDIFF_VERSION=$("$RUNNER_TEMP/endiff/bin/endiff" --version | tr -cd 0-9.)" >> "$GITHUB_ENV"
    - id: restored
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/endiff-cache
        key: endiff-${{ env.ENDIFF_VERSION }}-${{ runner.arch }}-${{ inputs.cache-key }}
    - name: Run endiff
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        # shellcheck disable=SC2086
        "$RUNNER_TEMP/endiff/bin/endiff" $ARGUMENTS
    # A job that finds a fault has fetched its toolchains all the same.
    - if: ${{ !cancelled() && steps.restored.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/endiff-cache
        key: ${{ steps.restored.outputs.cache-primary-key }}
