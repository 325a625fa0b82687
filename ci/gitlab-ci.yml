# Include this, and set ENDIFF_SOURCE to what pip installs endiff from, such as git+ and the URL of your copy.
# The hosts and the MLIR release come from your endiff.yaml.
.endiff:
  image: python:3.11-bookworm
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    ENDIFF_CACHE: $CI_PROJECT_DIR/.endiff-cache
    GIT_DEPTH: "0"
  before_script:
    - pip install --quiet "$ENDIFF_SOURCE"

endiff:
  extends: .endiff
  parallel: 3
  # Merge requests share this cache, with its tools and baselines. GitLab keeps a protected branch's from them.
  cache:
    key: endiff
    paths: [.endiff-cache]
    when: on_success  # so never after a failed fetch
  script:
    - endiff gate --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --shard "$CI_NODE_INDEX/$CI_NODE_TOTAL"
      --json "reports/$CI_NODE_INDEX.json" --junit "reports/$CI_NODE_INDEX.xml"
  artifacts:
    when: always
    paths: [reports]
    reports:
      junit: reports/*.xml

endiff-merge:
  extends: .endiff
  needs: [endiff]
  script:
    - endiff merge reports/*.json
