# GitLab CI jobs that check each merge request, and track the default branch.
# Include this file and set the PERFLUENCE_ variables that docs/reference/ci-servers.md lists.

.perfluence:
  image: python:3.12
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_STRATEGY: recursive

.perfluence-start: &perfluence-start
  - |
    # The token stays out of the environment of pip, the build and the measured program.
    perfluence_token=${PERFLUENCE_TOKEN:-}
    unset PERFLUENCE_TOKEN
    with_token() { PERFLUENCE_TOKEN=$perfluence_token perfluence forge "$@"; }
    study=${PERFLUENCE_STUDY:-study.toml}
    [ -z "${PERFLUENCE_SOURCE:-}" ] || pip install --quiet -- "$PERFLUENCE_SOURCE"
    rm -rf perfluence-results
    mkdir perfluence-results
    echo '*' > perfluence-results/.gitignore
    perfluence forge restored -- "$study"

perfluence-check:
  extends: .perfluence
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  cache:
    key: perfluence-$CI_JOB_NAME_SLUG-$CI_MERGE_REQUEST_IID
    fallback_keys: [perfluence-perfluence-track]
    paths: ["**/.perfluence"]
    when: always
  script:
    - *perfluence-start
    - |
      set -- --json --markdown=perfluence-results/check.md --junit=perfluence-results/check.xml
      [ -z "${PERFLUENCE_THRESHOLD:-}" ] || set -- "$@" "--threshold=$PERFLUENCE_THRESHOLD"
      [ -z "${PERFLUENCE_RUNS:-}" ] || set -- "$@" "--runs=$PERFLUENCE_RUNS"
      [ -z "${PERFLUENCE_BUDGET:-}" ] || set -- "$@" "--budget=$PERFLUENCE_BUDGET"
      [ -z "${PERFLUENCE_METRIC:-}" ] || set -- "$@" "--metric=$PERFLUENCE_METRIC"
      [ "${PERFLUENCE_EXPLAIN:-}" != true ] || set -- "$@" --explain
      status=0
      perfluence check "$@" -- "$study" > perfluence-results/check.json || status=$?
      [ ! -f perfluence-results/check.md ] || cat perfluence-results/check.md
      if [ "${PERFLUENCE_COMMENT:-}" = true ]; then
        with_token comment --markdown=perfluence-results/check.md -- "$study" || true
      fi
      perfluence forge trim --result=perfluence-results/check.json -- "$study" || true
      exit "$status"
  artifacts:
    when: always
    paths: [perfluence-results]
    reports:
      junit: perfluence-results/check.xml

perfluence-track:
  extends: .perfluence
  rules:
    - if: $PERFLUENCE_HISTORY && $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  # Of two jobs at once, the cache would keep only one's files.
  resource_group: perfluence-$CI_JOB_NAME_SLUG
  cache:
    - key: perfluence-$CI_JOB_NAME_SLUG
      paths: ["**/.perfluence"]
      when: always
    - key: perfluence-history-$CI_JOB_NAME_SLUG
      paths: [$PERFLUENCE_HISTORY]
      when: always
  script:
    - *perfluence-start
    - |
      branch=${PERFLUENCE_HISTORY_BRANCH:-}
      perfluence forge plan "--history=$PERFLUENCE_HISTORY" "--history-branch=$branch" -- "$study" > /dev/null
      [ -z "$branch" ] || with_token pull -- "$PERFLUENCE_HISTORY" "$branch"
      commits=$(perfluence forge commits -- "$study" "$PERFLUENCE_HISTORY")
      set -- "--history=$PERFLUENCE_HISTORY"
      [ -z "$commits" ] || set -- "$@" "--commits=$commits"
      [ -z "${PERFLUENCE_RUNS:-}" ] || set -- "$@" "--runs=$PERFLUENCE_RUNS"
      [ -z "${PERFLUENCE_BUDGET:-}" ] || set -- "$@" "--budget=$PERFLUENCE_BUDGET"
      [ -z "${PERFLUENCE_METRIC:-}" ] || set -- "$@" "--metric=$PERFLUENCE_METRIC"
      status=0
      perfluence track "$@" -- "$study" || status=$?
      [ -z "$branch" ] || with_token push -- "$PERFLUENCE_HISTORY" "$branch"
      perfluence forge trim -- "$study"
      [ "$status" = 0 ] || exit "$status"
      perfluence history -o perfluence-results/index.html -- "$PERFLUENCE_HISTORY"
  artifacts:
    paths: [perfluence-results]
