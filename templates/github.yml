# sqldag's GitHub workflow: a review on each pull request, and a release on the default branch.
#
# Set these under Settings > Secrets and variables > Actions:
#   SQLDAG_INSTALL     A variable: a command that puts sqldag on the PATH.
#                      Such as: cargo install --locked --git URL   or   pipx install URL-OF-THE-WHEEL
#   SLACK_WEBHOOK_URL  An optional secret: where each release is announced.
#   SQLDAG_TRY         An optional variable: true to run the unit tests and the change on Spark, and add its numbers to
#                      the comment.
#   SQLDAG_SARIF       An optional variable: true to send the findings to code scanning, if the repository has that.
#
# A release that changes a table stops, and prints statements and a code. Run the statements, and then start this
# workflow by hand, with that code.
name: sqldag

on:
  pull_request:
  push:
  workflow_dispatch:
    inputs:
      confirm:
        description: The code that a release printed, once its statements have been run
        required: false

env:
  SQLDAG_PROJECT: "."
  SQLDAG_BRANCH: deployed
  # Set it to "false" for reviews alone, until the DAGs go live.
  SQLDAG_RELEASE: "true"
  SQLDAG_INSTALL: ${{ vars.SQLDAG_INSTALL }}

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  review:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    concurrency:
      group: sqldag-review-${{ github.ref }}
      cancel-in-progress: true
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - name: Install sqldag
        run: command -v sqldag || eval "${SQLDAG_INSTALL:?set it to a command that installs sqldag}"
      # The job runs on a trial merge, whose first parent is the base. Exit code 1 means findings, which the next step judges.
      - name: Annotate the new findings
        run: sqldag -C "$SQLDAG_PROJECT" check --base 'HEAD^1' --format github || [ $? = 1 ]
      - name: Review the change
        env:
          GITHUB_TOKEN: ${{ github.token }}
          RUN_URL: ${{ github.server_url }}/${{ github.repository }}/actions/runs/${{ github.run_id }}
        run: |
          # The output quotes the scripts, and none of their text may be taken for a command to the runner.
          echo "::stop-commands::$(openssl rand -hex 16)"
          cd "$SQLDAG_PROJECT"
          sqldag report --base 'HEAD^1' --out "$RUNNER_TEMP/sqldag-report.html" || [ $? = 1 ]
          sqldag diff --base 'HEAD^1' --post github --report-url "$RUN_URL"
          # What would stop the release stops the merge, new or not.
          if [ "$SQLDAG_RELEASE" = true ]; then sqldag generate --out "$(mktemp -d)"; fi
      - name: Try the change on Spark
        if: vars.SQLDAG_TRY == 'true'
        env:
          GITHUB_TOKEN: ${{ github.token }}
        run: |
          if ! command -v spark-sql; then
            python3 -m venv "$RUNNER_TEMP/spark" && "$RUNNER_TEMP/spark/bin/pip" install pyspark
            export PATH="$RUNNER_TEMP/spark/bin:$PATH"
          fi
          cd "$SQLDAG_PROJECT"
          sqldag try --base 'HEAD^1' --post github
          if [ -d tests ]; then sqldag test; fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: sqldag-report
          path: ${{ runner.temp }}/sqldag-report.html
          if-no-files-found: ignore

  scan:
    if: vars.SQLDAG_SARIF == 'true' && (github.event_name == 'pull_request' || github.ref_name == github.event.repository.default_branch)
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - name: Install sqldag
        run: command -v sqldag || eval "${SQLDAG_INSTALL:?set it to a command that installs sqldag}"
      - name: List the findings
        run: sqldag -C "$SQLDAG_PROJECT" check --format sarif > "$RUNNER_TEMP/sqldag.sarif" || [ $? = 1 ]
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ runner.temp }}/sqldag.sarif
          category: sqldag

  release:
    if: github.event_name != 'pull_request' && github.ref == format('refs/heads/{0}', github.event.repository.default_branch)
    runs-on: ubuntu-latest
    permissions:
      contents: write
    concurrency:
      group: sqldag-release
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          submodules: recursive
      - name: Install sqldag
        run: command -v sqldag || eval "${SQLDAG_INSTALL:?set it to a command that installs sqldag}"
      - name: Release
        if: env.SQLDAG_RELEASE == 'true'
        env:
          SQLDAG_CONFIRM: ${{ inputs.confirm }}
          SLACK_WEBHOOK_URL: ${{ secrets.SLACK_WEBHOOK_URL }}
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)"
          cd "$SQLDAG_PROJECT"
          sqldag generate --verify --out "$(mktemp -d)"
          live=0000000000000000000000000000000000000000
          if git rev-parse --verify --quiet "refs/remotes/origin/$SQLDAG_BRANCH"; then
            live=$(git rev-parse "refs/remotes/origin/$SQLDAG_BRANCH")
            git update-ref "refs/heads/$SQLDAG_BRANCH" "$live"
            # A slow or repeated run must not put an older commit back.
            source=$(git log -1 --grep='^Sqldag-Release-Of:' --format='%(trailers:key=Sqldag-Release-Of,valueonly)' "$live")
            if [ -n "$source" ] && [ "$source" != "$(git rev-parse HEAD)" ] && git merge-base --is-ancestor HEAD "$source"; then
              echo "A later commit has been released already."
              exit 0
            fi
          fi
          sqldag release --branch "$SQLDAG_BRANCH" ${SQLDAG_CONFIRM:+--confirm "$SQLDAG_CONFIRM"}
          released=$(git rev-parse "refs/heads/$SQLDAG_BRANCH")
          if [ "$released" != "$live" ]; then
            git push origin "refs/heads/$SQLDAG_BRANCH"
            sqldag diff --base "$live" --post slack --link "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/commit/$released"
          fi
