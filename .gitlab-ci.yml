# Tests sqldag, and takes sample_repo through the jobs that users include.
include:
  - local: templates/gitlab.yml

workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

variables:
  SQLDAG_PROJECT: sample_repo
  SQLDAG_INSTALL: cargo install --locked --path .

test:
  stage: test
  image: $SQLDAG_IMAGE
  interruptible: true
  script:
    - .ci/run
