"""Reviews and releases on GitHub: the comment, annotations, SARIF, and the steps of the shipped workflow."""

import json
import re
import shutil

import pytest
import yaml
from conftest import ENVIRONMENTS
from servers import TOKEN, GitHub, Slack

WORKFLOW = ".github/workflows/sqldag.yml"


def job(project, name, ref, code=0, **variables):
    """Runs the steps of a job that need no action, in a fresh clone, as a runner would."""
    workflow = yaml.safe_load((project.folder / WORKFLOW).read_text())
    clone = project.scratch / "clone"
    shutil.rmtree(clone, ignore_errors=True)
    project.shell(f"git clone -q ../origin {clone} && cd {clone} && git checkout -q --detach origin/{ref}")
    steps = [step for step in workflow["jobs"][name]["steps"] if "run" in step and "vars." not in step.get("if", "")]
    given = {"RUNNER_TEMP": str(project.scratch), "GITHUB_SERVER_URL": "https://github.example.com"}
    given |= {"GITHUB_REPOSITORY": "acme/shop", "GITHUB_STEP_SUMMARY": str(project.scratch / "summary.md")}
    script = "\n".join(f"(cd {clone}\n{step['run']}\n)" for step in steps)
    return project.shell(script, code=code, **(workflow["env"] | given | {"RUN_URL": "https://run"} | variables))


def test_pull_request_merge_and_release(project):
    github, slack = GitHub(), Slack()
    project.sample().shell("git init -qb main && sqldag init --ci github && git add -A && git commit -qm first")
    project.shell("git clone -q --bare . ../origin && git remote add origin ../origin && git checkout -qb broken")
    job(project, "release", "main", SLACK_WEBHOOK_URL=slack.url)
    project.replace("daily/ads/revenue.sql", "today.orders", "today.ordres")
    project.shell("git commit -qam Break && git checkout -qb merge main && git merge -q --no-ff broken -m Merge")
    project.shell("git push -q origin merge")

    someone = {"body": "<!-- sqldag:shop -->", "user": {"login": "other[bot]", "type": "Bot"}}
    github.received += [someone | {"id": number} for number in range(150)]
    log = job(project, "review", "merge", code=1, **github.variables()).stdout
    assert "::error file=daily/ads/revenue.sql,line=3,endLine=3,col=22,endColumn=34,title=missing-column::" in log
    project.shell("git reset -q --hard main && git checkout -q broken && git revert --no-edit HEAD")
    project.shell("git rm -q daily/ads/refund_log.sql && git commit -qm 'Drop the log' && git checkout -q merge")
    project.shell("git merge -q --no-ff broken -m Merge && git push -qf origin merge merge:main")
    job(project, "review", "merge", **github.variables())
    [comment] = [comment["body"] for comment in github.received[150:]]
    assert "refund_log" in comment and "ordres" not in comment and "acme/shop/pull/7" in comment
    assert all(words in (project.scratch / "summary.md").read_text() for words in ("ordres", "refund_log"))

    job(project, "release", "main", SLACK_WEBHOOK_URL=slack.url)
    released = project.shell("git fetch -q && git rev-parse origin/deployed").stdout.strip()
    assert f"/commit/{released}" in json.dumps(slack.received[1])
    project.shell("git push -q origin main:refs/heads/earlier")
    assert "A later commit" in job(project, "release", "earlier").stdout


def noisy(project, scripts):
    project.shell("git init -q && git commit -q --allow-empty -m first")
    for number in range(scripts):
        text = (
            f"INSERT INTO d.t{number} PARTITION (dt = '2024-01-01') SELECT `##[error]\n::stop` FROM (SELECT 1 AS x) t"
        )
        project.write(f"daily/a,b: 100% {'长' * 60}{number}.sql", text)


def test_a_comment_keeps_to_the_limit_and_a_fork_is_no_failure(project):
    github = GitHub()
    noisy(project, 400)
    post = "sqldag diff --base HEAD --post github"
    assert "GITHUB_TOKEN is not set" in project.shell(post, code=1).stderr
    project.env |= github.variables()
    github.may_write = False
    assert "may only read" in project.shell(post, code=1).stderr
    github.may_write = True
    assert "posted a comment" in project.shell(post, code=1).stderr
    github.refusals.append((403, {"message": "secondary rate limit"}, {"Retry-After": 1}))
    assert "as it was" in project.shell(post, code=1).stderr
    assert len(github.received) == 1
    assert "wrong-secret" not in project.shell(post, code=2, GITHUB_TOKEN="wrong-secret").said
    assert TOKEN not in json.dumps(github.received)


def test_annotations_keep_to_ten_of_a_level_and_take_no_command_from_a_script(project):
    noisy(project, 12)
    lines = project.shell("sqldag check --format github", code=1).stdout.splitlines()
    commands = [re.match(r"\s*::(\w+)", line)[1] for line in lines if line.lstrip().startswith("::")]
    assert commands == ["error"] * 10 + ["warning"] * 10 + ["notice"]
    assert lines[0].startswith("::error file=daily/a%2Cb%3A 100%25 长")
    assert sum("missing-column" in line for line in lines) == 12
    assert not any("##[" in line for line in lines)


def test_sarif_passes_its_schema_and_survives_moved_lines(project):
    noisy(project, 2)
    project.sample().replace("daily/dwd/orders.sql", "o.campaign_id", "o.campain_id")
    schema = ENVIRONMENTS / "sarif/package/lib/schemas/sarif-2.1.0-rtm.5.json"

    def results():
        project.shell("sqldag check --format sarif > ../found.json", code=1)
        project.shell(f"check-jsonschema --regex-variant python --schemafile {schema} ../found.json")
        return json.loads((project.scratch / "found.json").read_text())["runs"][0]["results"]

    before = [result["partialFingerprints"]["primaryLocationLineHash"] for result in results()]
    project.replace("daily/dwd/orders.sql", "SELECT", "\n\nSELECT")
    assert [result["partialFingerprints"]["primaryLocationLineHash"] for result in results()] == before
    assert len(set(before)) == len(before) > 2


def test_actionlint_passes_the_workflow(project):
    actionlint = shutil.which("actionlint") or shutil.which(ENVIRONMENTS / "actionlint/bin/actionlint")
    if not actionlint:
        pytest.skip("actionlint is not installed")
    project.write("data ${{ x }}/daily/a.sql", "INSERT OVERWRITE TABLE d.a SELECT 1")
    project.shell("git init -q && sqldag -C data* init --ci github")
    project.run(actionlint, WORKFLOW)
