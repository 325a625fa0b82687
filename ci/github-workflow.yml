# Copy to .github/workflows/endiff.yml, and set the variable ENDIFF_REPOSITORY to where you keep endiff.
name: endiff
on: pull_request
permissions:
  contents: read

jobs:
  plan:
    runs-on: ubuntu-latest
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/checkout@v4
        with: {repository: "${{ vars.ENDIFF_REPOSITORY }}", path: .endiff}
      - id: plan
        run: |
          matrix=$(.endiff/endiff matrix --mlir 16 --mlir 19 --shards 2)
          echo "matrix=$matrix" >> "$GITHUB_OUTPUT"

  gate:
    needs: plan
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v4
        with: {fetch-depth: 2}  # a pull request is checked out as a merge, whose first parent is the base
      - uses: actions/checkout@v4
        with: {repository: "${{ vars.ENDIFF_REPOSITORY }}", path: .endiff}
      - uses: ./.endiff/ci/action
        with:
          cache-key: mlir-${{ matrix.mlir }}
          arguments: >-
            gate --base HEAD^1 --host ${{ matrix.host }} --mlir ${{ matrix.mlir }} --shard ${{ matrix.shard }}
            --github --json reports/${{ matrix.name }}.json
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: {name: "endiff-${{ matrix.name }}", path: reports}

  # Require this job: it fails if a shard failed or is missing, or if nothing at all was judged.
  merge:
    needs: gate
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    strategy:
      matrix:
        mlir: [16, 19]
    steps:
      - uses: actions/checkout@v4
        with: {repository: "${{ vars.ENDIFF_REPOSITORY }}", path: .endiff}
      - uses: actions/download-artifact@v4
        with: {pattern: "endiff-${{ matrix.mlir }}-*", merge-multiple: true, path: reports}
      - run: .endiff/endiff merge reports/*.json
      - if: ${{ needs.gate.result != 'success' }}
        run: exit 1
