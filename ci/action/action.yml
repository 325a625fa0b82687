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
  shard:
    description: The job's shard, as I/N. Each keeps its own part of the baseline, and the first the tools for all.
    default: 1/1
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
        echo "key=endiff-$version-$KEY" >> "$GITHUB_OUTPUT"
    # The tools are large and seldom change. A baseline is small, and is of one commit.
    - id: tools
      uses: actions/cache/restore@v6
      with:
        path: |
          ${{ runner.temp }}/endiff-cache/*
          !${{ runner.temp }}/endiff-cache/gate
        key: ${{ steps.installed.outputs.key }}-tools-
        restore-keys: ${{ steps.installed.outputs.key }}-tools-
    # A job that saves takes no other commit's baseline, so that they do not pile up.
    - id: baseline
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/endiff-cache/gate/*/baselines
        key: ${{ steps.installed.outputs.key }}-${{ inputs.shard }}-at-${{ github.sha }}
        restore-keys: ${{ inputs.save-cache != 'true' && format('{0}-{1}-at-', steps.installed.outputs.key, inputs.shard) || '' }}
    - name: Run endiff
      shell: bash
      env:
        ARGUMENTS: ${{ inputs.arguments }}
      run: |
        set -f
        # shellcheck disable=SC2086
        "$RUNNER_TEMP/endiff/bin/endiff" $ARGUMENTS
    # A saved cache cannot be changed. There is a new one when a tool has been added, and once a week for the builds.
    - id: used
      name: Name the cache
      shell: bash
      env:
        KEY: ${{ steps.installed.outputs.key }}
      run: |
        shopt -s nullglob
        cd "$RUNNER_TEMP" || exit
        tools=$(printf '%s\n' endiff-cache/tools/* endiff-cache/built/* | sha256sum | cut -c1-16)
        echo "key=$KEY-tools-$(date -u +%G-%V)-$tools" >> "$GITHUB_OUTPUT"
        baselines=(endiff-cache/gate/*/baselines/*)
        echo "baselines=${#baselines[@]}" >> "$GITHUB_OUTPUT"
    # These run only after status 0, which alone proves that every fetch succeeded: a fault's 1 comes before a missing
    # toolchain's 3.
    - if: ${{ inputs.save-cache == 'true' && startsWith(inputs.shard, '1/') && steps.tools.outputs.cache-matched-key != steps.used.outputs.key }}
      uses: actions/cache/save@v6
      with:
        path: |
          ${{ runner.temp }}/endiff-cache/*
          !${{ runner.temp }}/endiff-cache/gate
        key: ${{ steps.used.outputs.key }}
    - if: ${{ inputs.save-cache == 'true' && steps.used.outputs.baselines != '0' && steps.baseline.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/endiff-cache/gate/*/baselines
        key: ${{ steps.baseline.outputs.cache-primary-key }}
