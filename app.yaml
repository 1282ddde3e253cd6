# The GitHub App manifest, not a deployment descriptor: those are in deploy/.
# `ci-compare setup` registers the App from it, adding the addresses. `ci-compare doctor` checks the App against it.
# Editing this file changes nothing about an App that is already registered.

name: ci-compare
description: Tells a pull request when it made CI slower, repeats an error or lost an artifact.
public: false

default_permissions:
  actions: read # runs, jobs, artifacts and the logs of failed jobs
  checks: read # the errors that jobs report
  contents: read # .github/ci-compare.yml and nothing else; the bot works without it
  issues: read # GitHub sends comments on pull requests only to Apps that have this
  metadata: read # repository names, and what a commenter may do
  pull_requests: write # the report, replies and reactions

default_events:
  - issue_comment
  - pull_request
  - repository
  - workflow_run
