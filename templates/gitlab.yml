# sqldag's GitLab jobs: a review on each merge request, and a release on the default branch.
#
# Set these under Settings > CI/CD > Variables:
#   SQLDAG_INSTALL     A command that puts sqldag on the PATH, unless the image has it already.
#                      Such as: cargo install --locked --git URL   or   pip install URL-OF-THE-WHEEL
#   GITLAB_TOKEN       A masked project access token with the scopes api and write_repository.
#                      Without it the review posts no note, and the release cannot be pushed.
#   SLACK_WEBHOOK_URL  Optional: where each release is announced.
#   SQLDAG_RELEASE     Optional: false for reviews alone, until the DAGs go live.
#   SQLDAG_TRY         Optional: true to run the unit tests and the change on Spark, and add its numbers to the note.
#   SQLDAG_SCRATCH     Optional: a database in which that job uses your own engine and production's data.
#   AIRFLOW_URL        Optional, with AIRFLOW_USERNAME and AIRFLOW_PASSWORD: a scheduled pipeline then imports the run history.
#
# A release that changes a table stops, and prints statements and a code. Run the statements, and then run the job again
# with SQLDAG_CONFIRM set to that code.

# A merge waits for the merge request's pipeline. Without this, that pipeline would hold none of your own jobs.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - when: always

variables:
  SQLDAG_PROJECT: "."
  SQLDAG_BRANCH: deployed
  SQLDAG_RELEASE: "true"
  SQLDAG_TRY: "false"
  SQLDAG_IMAGE: rust:1.95
  SQLDAG_REMOTE: $CI_PROJECT_URL.git

.sqldag:
  image: $SQLDAG_IMAGE
  variables:
    GIT_DEPTH: "0"
    GIT_SUBMODULE_DEPTH: "0"
  before_script:
    - git config --global --add safe.directory "$CI_PROJECT_DIR"
    - command -v sqldag || eval "${SQLDAG_INSTALL:?set it to a command that installs sqldag}"
    - cd "$SQLDAG_PROJECT"
  artifacts:
    when: always
    paths: [sqldag-report.html]
    reports:
      codequality: sqldag-quality.json
      junit: sqldag-junit.xml

sqldag-review:
  extends: .sqldag
  stage: test
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - base=${CI_MERGE_REQUEST_PIPELINE_BASE_SHA:-${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-HEAD}}}
    # Exit code 1 means findings, which the last commands judge.
    - sqldag check --format gitlab > "$CI_PROJECT_DIR/sqldag-quality.json" || [ $? = 1 ]
    - sqldag check --base "$base" --format junit > "$CI_PROJECT_DIR/sqldag-junit.xml" || [ $? = 1 ]
    - sqldag report --base "$base" --out "$CI_PROJECT_DIR/sqldag-report.html" || [ $? = 1 ]
    - sqldag diff --base "$base" --post gitlab --report-url "$CI_JOB_URL/artifacts/file/sqldag-report.html"
    # What would stop the release stops the merge, new or not.
    - if [ "$SQLDAG_RELEASE" = true ]; then sqldag generate --out "$(mktemp -d)"; fi

sqldag-try:
  extends: .sqldag
  stage: test
  # The two jobs write the same note, so they take turns.
  needs: [{ job: sqldag-review, artifacts: false }]
  interruptible: true
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $SQLDAG_TRY == "true"
  script:
    - base=${CI_MERGE_REQUEST_PIPELINE_BASE_SHA:-${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-${CI_MERGE_REQUEST_DIFF_BASE_SHA:-HEAD}}}
    - |
      if ! command -v spark-sql; then
        apt-get update && apt-get install -y --no-install-recommends default-jre-headless python3-venv procps
        python3 -m venv /opt/spark && /opt/spark/bin/pip install pyspark
        export PATH="/opt/spark/bin:$PATH"
      fi
    - sqldag try --base "$base" --post gitlab ${SQLDAG_SCRATCH:+--scratch "$SQLDAG_SCRATCH"}
    - if [ -d tests ]; then sqldag test --format junit > "$CI_PROJECT_DIR/sqldag-junit.xml"; fi

# Code Quality shows what is new against this report. The release job makes it too.
sqldag-quality:
  extends: .sqldag
  stage: test
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $SQLDAG_RELEASE != "true"
  script:
    - sqldag check --format gitlab > "$CI_PROJECT_DIR/sqldag-quality.json" || [ $? = 1 ]

sqldag-release:
  extends: .sqldag
  stage: deploy
  resource_group: sqldag-release
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $SQLDAG_RELEASE == "true"
  script:
    - sqldag check --format gitlab > "$CI_PROJECT_DIR/sqldag-quality.json" || [ $? = 1 ]
    - sqldag generate --verify --out "$(mktemp -d)"
    - sqldag report --out "$CI_PROJECT_DIR/sqldag-report.html"
    - |
      # The runner rewrites a URL without a user name to use the job's token, which may not push.
      url=$(echo "$SQLDAG_REMOTE" | sed -E 's#^(https?://)([^@/]*/)#\1sqldag@\2#')
      remote() {
        command=$1 && shift
        git ${CI_SERVER_TLS_CA_FILE:+-c "http.sslCAInfo=$CI_SERVER_TLS_CA_FILE"} -c credential.helper= \
          -c 'credential.helper=!f() { echo username=sqldag; echo "password=$GITLAB_TOKEN"; }; f' "$command" "$url" "$@"
      }
      live=0000000000000000000000000000000000000000
      git update-ref -d "refs/heads/$SQLDAG_BRANCH"
      git update-ref -d "refs/remotes/origin/$SQLDAG_BRANCH"
      listed=$(remote ls-remote "refs/heads/$SQLDAG_BRANCH")
      if [ -n "$listed" ]; then
        remote fetch "refs/heads/$SQLDAG_BRANCH:refs/heads/$SQLDAG_BRANCH"
        live=$(git rev-parse "refs/heads/$SQLDAG_BRANCH")
        # A slow or retried pipeline must not put an older commit back.
        source=$(git log -1 --grep='^Sqldag-Release-Of:' --format='%(trailers:key=Sqldag-Release-Of,valueonly)' "$live")
        if [ -n "$source" ] && [ "$source" != "$(git rev-parse HEAD)" ] && remote fetch "$source" && git merge-base --is-ancestor HEAD "$source"; then
          echo "A later commit has been released already."
          exit 0
        fi
      fi
      sqldag release --branch "$SQLDAG_BRANCH" ${SQLDAG_CONFIRM:+--confirm "$SQLDAG_CONFIRM"}
      released=$(git rev-parse "refs/heads/$SQLDAG_BRANCH")
      if [ "$released" != "$live" ]; then
        remote push "refs/heads/$SQLDAG_BRANCH"
        sqldag diff --base "$live" --post slack --link "$CI_PROJECT_URL/-/commit/$released"
      fi

# Keeps the repository's run history current, by which reviews judge deadlines.
sqldag-history:
  extends: .sqldag
  stage: test
  resource_group: sqldag-history
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule" && $AIRFLOW_URL
  script:
    - sqldag history import --airflow "$AIRFLOW_URL" --since "$(date -d '7 days ago' +%F)"
    - |
      git add --all .
      if ! git diff --cached --quiet; then
        git -c user.name=sqldag -c "user.email=${GITLAB_USER_EMAIL:-sqldag@localhost}" commit --message "Import the latest runs"
        url=$(echo "$SQLDAG_REMOTE" | sed -E 's#^(https?://)([^@/]*/)#\1sqldag@\2#')
        git ${CI_SERVER_TLS_CA_FILE:+-c "http.sslCAInfo=$CI_SERVER_TLS_CA_FILE"} -c credential.helper= \
          -c 'credential.helper=!f() { echo username=sqldag; echo "password=$GITLAB_TOKEN"; }; f' \
          push --push-option ci.skip "$url" "HEAD:refs/heads/$CI_COMMIT_BRANCH"
      fi
