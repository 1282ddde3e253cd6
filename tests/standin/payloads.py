"""The world as GitHub's JSON, with every field that its OpenAPI description requires."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from .world import APP_ID, APP_SLUG, BOT_LOGIN, CLIENT_ID, Artifact, Comment, Installation, Job, Pull, Repo, Run, now

Json = dict[str, Any]
WEB = "https://github.example"
EPOCH = "2020-01-01T00:00:00Z"
PERMISSIONS = dict.fromkeys(["actions", "checks", "contents", "issues", "metadata"], "read") | {
    "pull_requests": "write"
}
EVENTS = ["issue_comment", "pull_request", "repository", "workflow_run"]
USER_LINKS = "avatar events followers following gists organizations received_events repos starred subscriptions"
REPO_LINKS = (
    "archive assignees blobs branches clone collaborators comments commits compare contents contributors deployments "
    "downloads events forks git git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels "
    "languages merges milestones notifications pulls releases ssh stargazers statuses subscribers subscription svn "
    "tags teams trees"
)
REACTIONS = ["+1", "-1", "laugh", "confused", "heart", "hooray", "eyes", "rocket"]


def stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def links(url: str, names: str) -> Json:
    return {f"{name}_url": f"{url}/{name}" for name in names.split()}


def ids(kind: str, number: int) -> Json:
    return {"id": number, "node_id": f"{kind}_{number}"}


def workflow_path(name: str) -> str:
    return f".github/workflows/{name.lower().replace(' ', '-')}.yml"


@dataclass
class Payloads:
    api: str

    def url(self, repo: Repo) -> str:
        return f"{self.api}/repos/{repo.full_name}"

    def user(self, login: str, kind: str = "User") -> Json:
        url = f"{self.api}/users/{login.removesuffix('[bot]')}"
        return (
            ids("U", zlib.crc32(login.encode()))
            | links(url, USER_LINKS)
            | dict(
                login=login,
                url=url,
                html_url=f"{WEB}/{login.removesuffix('[bot]')}",
                gravatar_id="",
                site_admin=False,
                type="Bot" if login.endswith("[bot]") else kind,
            )
        )

    def app(self) -> Json:
        return ids("A", APP_ID) | dict(
            slug=APP_SLUG,
            client_id=CLIENT_ID,
            name="CI Compare",
            description="",
            owner=self.user("acme", "Organization"),
            external_url=WEB,
            html_url=f"{WEB}/apps/{APP_SLUG}",
            created_at=EPOCH,
            updated_at=EPOCH,
            permissions=PERMISSIONS,
            events=EVENTS,
        )

    def installation(self, it: Installation) -> Json:
        account = self.user(it.account, "Organization")
        return dict(
            id=it.id,
            app_id=APP_ID,
            app_slug=APP_SLUG,
            account=account,
            target_id=account["id"],
            target_type="Organization",
            single_file_name=None,
            repository_selection="all",
            permissions=PERMISSIONS,
            events=EVENTS,
            access_tokens_url=f"{self.api}/app/installations/{it.id}/access_tokens",
            repositories_url=f"{self.api}/installation/repositories",
            html_url=f"{WEB}/installations/{it.id}",
            created_at=EPOCH,
            updated_at=EPOCH,
            suspended_by=None,
            suspended_at=EPOCH if it.suspended else None,
        )

    def brief_repo(self, repo: Repo) -> Json:
        return ids("R", repo.id) | dict(name=repo.name, full_name=repo.full_name, private=repo.private)

    def minimal_repo(self, repo: Repo) -> Json:
        """As embedded in a run: it has no default_branch."""
        return (
            self.brief_repo(repo)
            | links(self.url(repo), REPO_LINKS)
            | dict(
                owner=self.user(repo.owner, "Organization" if repo.installation else "User"),
                url=self.url(repo),
                html_url=f"{WEB}/{repo.full_name}",
                description=None,
                fork=repo.installation is None,
            )
        )

    def repo(self, repo: Repo) -> Json:
        counts = "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count"
        flags = "archived disabled has_discussions has_downloads has_issues has_pages has_projects has_wiki"
        return (
            self.minimal_repo(repo)
            | dict.fromkeys([*counts.split(), "network_count", "subscribers_count"], 0)
            | dict.fromkeys(flags.split(), False)
            | dict.fromkeys(["homepage", "language", "license", "mirror_url"])
            | dict.fromkeys(["created_at", "pushed_at", "updated_at"], EPOCH)
            | dict(default_branch=repo.default_branch, visibility="private" if repo.private else "public", topics=[])
        )

    def workflow(self, repo: Repo, name: str) -> Json:
        number = repo.workflows[name]
        return ids("W", number) | dict(
            name=name,
            path=workflow_path(name),
            state="active",
            created_at=EPOCH,
            updated_at=EPOCH,
            url=f"{self.url(repo)}/actions/workflows/{number}",
            html_url=WEB,
            badge_url=WEB,
        )

    def linked_pulls(self, run: Run) -> list[Json]:
        """Empty for forks and closed pull requests, and showing today's head, not the run's."""
        repo = dict(id=run.repo.id, name=run.repo.name, url=self.url(run.repo))
        return [
            dict(
                id=pull.id,
                number=pull.number,
                url=f"{self.url(run.repo)}/pulls/{pull.number}",
                head=dict(ref=pull.branch, sha=pull.sha, repo=repo),
                base=dict(ref=pull.base, sha=self.tip(pull), repo=repo),
            )
            for pull in run.repo.pulls
            if pull.state == "open" and pull.branch == run.branch and pull.head_repo is run.head_repo is run.repo
        ]

    def tip(self, pull: Pull) -> str:
        push = pull.repo.newest_pushes.get(pull.base)
        return push.sha if push else "b" * 40

    def run(self, run: Run, attempt: int | None = None) -> Json:
        attempt = attempt or len(run.attempts)
        tried, url = run.attempts[attempt - 1], f"{self.url(run.repo)}/actions/runs/{run.id}"
        person, workflow_id = dict(name="Someone", email="someone@example.com"), run.repo.workflows[run.workflow]
        return (
            ids("WFR", run.id)
            | links(url, "artifacts cancel jobs logs rerun")
            | dict(
                name=run.workflow,
                display_title=run.message.partition("\n")[0],
                path=workflow_path(run.workflow),
                workflow_id=workflow_id,
                workflow_url=f"{self.url(run.repo)}/actions/workflows/{workflow_id}",
                run_number=run.number,
                run_attempt=attempt,
                previous_attempt_url=f"{url}/attempts/{attempt - 1}" if attempt > 1 else None,
                event=run.event,
                status="in_progress" if run.running else "completed",
                conclusion=None if run.running else tried.conclusion,
                head_branch=run.branch,
                head_sha=run.sha,
                head_commit=dict(
                    id=run.sha,
                    tree_id=run.sha,
                    message=run.message,
                    timestamp=stamp(run.created),
                    author=person,
                    committer=person,
                ),
                check_suite_id=run.suite_id,
                check_suite_node_id=f"CS_{run.suite_id}",
                check_suite_url=f"{self.url(run.repo)}/check-suites/{run.suite_id}",
                url=url,
                html_url=f"{WEB}/{run.repo.full_name}/actions/runs/{run.id}",
                created_at=stamp(run.created),
                run_started_at=stamp(tried.started),
                updated_at=stamp(tried.finished),
                actor=self.user(run.actor),
                triggering_actor=self.user("maintainer"),
                referenced_workflows=[],
                repository=self.minimal_repo(run.repo),
                head_repository=self.minimal_repo(run.head_repo),
                pull_requests=self.linked_pulls(run),
            )
        )

    def steps(self, job: Job) -> list[Json]:
        if job.conclusion == "skipped" or not (job.has_runner and job.got_runner):
            return []
        steps, clock = [], job.started
        for number, (name, seconds) in enumerate((job.steps or {"Run": job.seconds}).items(), 1):
            conclusion = job.step_conclusions.get(name, "success")
            end = clock + timedelta(seconds=0 if conclusion == "skipped" else round(seconds))
            steps.append(
                dict(
                    name=name,
                    number=number,
                    status="completed",
                    conclusion=conclusion,
                    started_at=stamp(clock),
                    completed_at=stamp(end),
                )
            )
            clock = end
        ran = [step for step in steps if step["conclusion"] != "skipped"]
        if ran and all(step["conclusion"] == "success" for step in ran):
            ran[-1]["conclusion"] = job.conclusion
        return steps

    def job(self, run: Run, job: Job) -> Json:
        runner = dict(runner_id=1, runner_name="runner", runner_group_id=0, runner_group_name="GitHub Actions")
        runner |= {} if job.got_runner else dict(runner_id=0, runner_name="")
        return ids("CR", job.id) | dict(
            run_id=run.id,
            run_attempt=job.attempt,
            run_url=f"{self.url(run.repo)}/actions/runs/{run.id}",
            name=job.name,
            workflow_name=run.workflow,
            head_sha=run.sha,
            head_branch=run.branch,
            status="completed",
            conclusion=job.conclusion,
            created_at=stamp(job.created),
            started_at=stamp(job.started),
            completed_at=stamp(job.completed),
            steps=self.steps(job),
            labels=list(job.labels) if job.has_runner else [],
            **(runner if job.has_runner else dict.fromkeys(runner)),
            url=f"{self.url(run.repo)}/actions/jobs/{job.id}",
            check_run_url=f"{self.url(run.repo)}/check-runs/{job.id}",
            html_url=f"{WEB}/{run.repo.full_name}/actions/runs/{run.id}/job/{job.id}",
        )

    def check_run(self, run: Run, job: Job) -> Json:
        base = self.job(run, job)
        same = ["id", "node_id", "name", "head_sha", "status", "conclusion", "started_at", "completed_at", "html_url"]
        output = dict.fromkeys(["title", "summary", "text"]) | dict(
            annotations_count=len(job.annotations), annotations_url=f"{base['check_run_url']}/annotations"
        )
        return {key: base[key] for key in same} | dict(
            url=base["check_run_url"],
            details_url=base["html_url"],
            external_id=str(job.id),
            output=output,
            check_suite=dict(id=run.suite_id),
            pull_requests=self.linked_pulls(run),
            app=self.app() | ids("A", 15368) | dict(slug="github-actions", name="GitHub Actions"),
        )

    def annotations(self, run: Run, job: Job) -> list[Json]:
        return [
            dict(
                path=".github",
                blob_href=f"{WEB}/{run.repo.full_name}/blob/{run.sha}/.github",
                start_line=line,
                end_line=line,
                start_column=None,
                end_column=None,
                annotation_level=level,
                title="",
                message=message,
                raw_details="",
            )
            for line, (level, message) in enumerate(job.annotations, 10)
        ]

    def artifact(self, run: Run, artifact: Artifact) -> Json:
        url = f"{self.url(run.repo)}/actions/artifacts/{artifact.id}"
        made = stamp(min(artifact.created or run.attempts[0].finished, artifact.expires, now()))
        return ids("ART", artifact.id) | dict(
            name=artifact.name,
            size_in_bytes=artifact.size,
            digest=artifact.digest,
            expired=artifact.expired,
            created_at=made,
            updated_at=made,
            expires_at=stamp(artifact.expires),
            url=url,
            archive_download_url=f"{url}/zip",
            workflow_run=dict(
                id=run.id,
                repository_id=run.repo.id,
                head_repository_id=run.head_repo.id,
                head_branch=run.branch,
                head_sha=run.sha,
            ),
        )

    def _thread(self, pull: Pull) -> Json:
        issue = f"{self.url(pull.repo)}/issues/{pull.number}"
        return dict(
            number=pull.number,
            title=pull.title,
            body=None,
            state=pull.state,
            locked=pull.locked,
            draft=pull.draft,
            active_lock_reason=None,
            user=self.user(pull.author),
            author_association="CONTRIBUTOR",
            assignee=None,
            assignees=[],
            labels=[],
            milestone=None,
            comments=len(pull.comments),
            comments_url=f"{issue}/comments",
            html_url=f"{WEB}/{pull.repo.full_name}/pull/{pull.number}",
            created_at=stamp(pull.opened),
            updated_at=stamp(now()),
            closed_at=None if pull.state == "open" else stamp(pull.merged or now()),
        )

    def pull(self, pull: Pull) -> Json:
        url = f"{self.url(pull.repo)}/pulls/{pull.number}"

        def end(repo: Repo, ref: str, sha: str) -> Json:
            return dict(label=f"{repo.owner}:{ref}", ref=ref, sha=sha, repo=self.repo(repo), user=self.user(repo.owner))

        relations = "comments commits statuses html issue review_comments review_comment self"
        return (
            ids("PR", pull.id)
            | self._thread(pull)
            | links(url, "commits diff patch review_comment review_comments statuses")
            | dict.fromkeys(["additions", "changed_files", "commits", "deletions", "review_comments"], 1)
            | dict.fromkeys(["auto_merge", "merged_by", "mergeable"])
            | dict(
                url=url,
                issue_url=f"{self.url(pull.repo)}/issues/{pull.number}",
                merged=bool(pull.merged),
                merged_at=pull.merged and stamp(pull.merged),
                merge_commit_sha=pull.merge_sha,
                mergeable_state="unknown",
                maintainer_can_modify=False,
                requested_reviewers=[],
                requested_teams=[],
                _links={name: {"href": url} for name in relations.split()},
                head=end(pull.head_repo, pull.branch, pull.sha),
                base=end(pull.repo, pull.base, self.tip(pull)),
            )
        )

    def _reactions(self, url: str, given: list[str]) -> Json:
        return {kind: given.count(kind) for kind in REACTIONS} | dict(url=f"{url}/reactions", total_count=len(given))

    def issue(self, pull: Pull) -> Json:
        url, pull_url = f"{self.url(pull.repo)}/issues/{pull.number}", f"{self.url(pull.repo)}/pulls/{pull.number}"
        return (
            ids("PR", pull.id)
            | self._thread(pull)
            | links(url, "events labels")
            | dict(
                url=url,
                repository_url=self.url(pull.repo),
                reactions=self._reactions(url, []),
                pull_request=links(pull_url, "diff html patch") | dict(url=pull_url),
            )
        )

    def comment(self, comment: Comment) -> Json:
        pull = comment.pull
        url = f"{self.url(pull.repo)}/issues/comments/{comment.id}"
        return ids("IC", comment.id) | dict(
            body=comment.body,
            user=self.user(comment.author),
            url=url,
            issue_url=f"{self.url(pull.repo)}/issues/{pull.number}",
            html_url=f"{WEB}/{pull.repo.full_name}/pull/{pull.number}#issuecomment-{comment.id}",
            created_at=stamp(comment.created),
            updated_at=stamp(comment.created),
            reactions=self._reactions(url, comment.reactions),
            author_association="CONTRIBUTOR",  # what private organisation members show as, too
            performed_via_github_app=self.app() if comment.author == BOT_LOGIN else None,
        )

    def envelope(self, repo: Repo, action: str, sender: str = "maintainer") -> Json:
        assert repo.installation
        return dict(
            action=action,
            repository=self.repo(repo),
            sender=self.user(sender),
            installation=ids("I", repo.installation.id),
        )
