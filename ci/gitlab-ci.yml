# Include this. In .gitlab-ci.yml, where forks have it too, set the variable ENDIFF_SOURCE to what pip installs endiff
# from, such as git+ and the URL of your copy. The hosts and the MLIR release come from your endiff.yaml.
#
# These jobs have no `rules`, so they join the pipelines that you have. A rule for merge requests would start a second
# pipeline with them alone, and that one would decide the merge. If your own jobs each have such a rule, add:
#   .endiff:
#     rules: [{if: $CI_MERGE_REQUEST_IID}]
.endiff:
  image: python:3.11-bookworm
  stage: .post  # which every project has. No job of yours waits for it, or gets its artifacts.
  inherit:
    default: [tags, interruptible, retry]
  before_script:
    - pip install --quiet "$ENDIFF_SOURCE"

endiff:
  extends: .endiff
  needs: []
  parallel: 3
  variables:
    ENDIFF_CACHE: $CI_PROJECT_DIR/.endiff-cache
    GIT_DEPTH: "0"
  # Merge requests share this cache, with its tools and baselines. GitLab keeps a protected branch's from them.
  cache:
    key: endiff
    paths: [.endiff-cache]
    when: on_success  # so never after a failed fetch
  script:
    # Only a pipeline of merged results, or of a merge train, has the first of these two.
    - |
      base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-}}
      if [ -z "$base" ] && [ "${CI_COMMIT_BRANCH:-$CI_DEFAULT_BRANCH}" != "$CI_DEFAULT_BRANCH" ]; then
        git fetch --quiet origin "$CI_DEFAULT_BRANCH"
        base=$(git rev-parse FETCH_HEAD)
      fi
    # The default branch and a tag are their own base.
    - endiff gate --base "${base:-HEAD}" --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
      --json "endiff-reports/$CI_NODE_INDEX.json" --junit "endiff-reports/$CI_NODE_INDEX.xml"
  artifacts:
    when: always
    paths: [endiff-reports]
    reports:
      junit: endiff-reports/*.xml

endiff-merge:
  extends: .endiff
  needs: [endiff]
  script:
    - endiff merge endiff-reports/*.json
