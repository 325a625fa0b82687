# Copy to .github/workflows/endiff.yml, and fill in ENDIFF_REPOSITORY below.
# The jobs come from `hosts`, `mlir` and `matrix` in your endiff.yaml.
name: endiff
on:
  pull_request:
  merge_group:
  push:
    branches: [main]  # fills the cache that pull requests share, with the tools and that commit's baseline
permissions:
  contents: read
env:
  # Where you keep endiff. A pull request from a fork gets no variables or secrets, so it is named here, and is public.
  ENDIFF_REPOSITORY: OWNER/endiff
  PYTHON: python3  # 3.11 or later; on Ubuntu 22.04, install one and name it here

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/checkout@v7
        with: {repository: "${{ env.ENDIFF_REPOSITORY }}", path: .endiff}
      - id: plan
        run: |
          matrix=$(.endiff/endiff matrix)
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  gate:
    needs: plan
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    env:
      # A pull request is checked out as a merge, whose first parent is the base. The main branch is its own base.
      # A merge queue names its base, since it may rebase several commits.
      BASE: ${{ github.event.merge_group.base_sha || (github.event_name == 'push' && 'HEAD') || 'HEAD^1' }}
    steps:
      - uses: actions/checkout@v7
        with: {fetch-depth: 2}  # add `lfs: true` or `submodules: true` if your tests need them
      - uses: actions/checkout@v7
        with: {repository: "${{ env.ENDIFF_REPOSITORY }}", path: .endiff}
      - uses: ./.endiff/ci/action
        with:
          python: ${{ env.PYTHON }}
          cache-key: ${{ matrix.mlir }}-${{ matrix.host }}
          shard: ${{ matrix.shard }}
          save-cache: ${{ github.event_name == 'push' }}
          arguments: gate --base ${{ env.BASE }} ${{ matrix.arguments }} --github --json reports/${{ matrix.name }}.json
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v7
        with: {name: "endiff-${{ matrix.name }}", path: reports, overwrite: true}

  # Require this job: it fails if another failed or left no report, or if nothing big-endian was judged.
  # It runs always, because GitHub counts a required job that was skipped as passed.
  merge:
    needs: [plan, gate]
    if: ${{ always() }}
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with: {repository: "${{ env.ENDIFF_REPOSITORY }}", path: .endiff}
      - uses: actions/download-artifact@v8
        with: {pattern: "endiff-*", merge-multiple: true, path: reports}
      - env:
          MATRIX: ${{ needs.plan.outputs.matrix }}
        run: |
          echo "$MATRIX" > matrix.json
          .endiff/endiff merge --matrix matrix.json reports/*.json
      - if: ${{ needs.gate.result != 'success' }}
        run: exit 1
