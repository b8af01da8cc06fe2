"""Tests against the real things: Airflow, Spark, git, pre-commit and Chromium. `tools/test` sets them up."""

import contextlib
import json
import os
import shutil
import socket
import sqlite3
import subprocess
import textwrap
import time
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
BINARY = Path(os.environ.get("SQLDAG_BINARY", REPOSITORY / "target/debug/sqldag"))
ENVIRONMENTS = Path(os.environ.get("SQLDAG_TEST_ENVS", Path.home() / ".cache/sqldag-test-envs"))


def pytest_addoption(parser):
    parser.addoption("--slow", action="store_true", help="also run the tests that take many minutes")


def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("slow") and not config.getoption("--slow"):
            item.add_marker(pytest.mark.skip(reason="needs --slow"))


def shared(path):
    if not (found := REPOSITORY.parent / "shared" / path).exists():
        pytest.skip(f"{found} is not there")
    return found


def eventually(condition, seconds=300):
    for _ in range(seconds):
        with contextlib.suppress(OSError, sqlite3.OperationalError):
            if condition():
                return
        time.sleep(1)
    assert condition()


def noon():
    """The present, in a zone where it is about noon. Near midnight a new night would start during a test, and a rerun
    would wait for it."""
    now = datetime.now(UTC)
    return now.astimezone(ZoneInfo(f"Etc/GMT{now.hour - 12:+}"))


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Project:
    """A folder, and an environment with none of the machine's tokens, CI variables or git settings."""

    encoding = "utf-8"

    def __init__(self, scratch):
        self.scratch, self.folder = scratch, scratch / "project"
        self.folder.mkdir()
        (scratch / "bin").mkdir()
        path = f"{scratch / 'bin'}:{BINARY.parent}:{ENVIRONMENTS / 'tools/bin'}:{os.environ['PATH']}"
        self.env = {"PATH": path, "HOME": str(scratch), "LANG": "C.UTF-8"}
        for role in ("AUTHOR", "COMMITTER"):
            self.env |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.com"}

    def add(self, files):
        """Files stand in one string, each under a line `-- file: PATH`."""
        for file in textwrap.dedent(files).split("-- file: ")[1:]:
            self.write(*file.split("\n", 1))
        return self

    def sample(self):
        ignored = shutil.ignore_patterns("dags", ".sqldag")
        shutil.copytree(REPOSITORY / "sample_repo", self.folder, dirs_exist_ok=True, ignore=ignored)
        return self

    def write(self, path, text):
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / path).write_text(text)

    def replace(self, path, old, new):
        text = (self.folder / path).read_text()
        assert old in text
        self.write(path, text.replace(old, new))

    def program(self, name, text):
        (self.scratch / "bin" / name).write_text(text)
        (self.scratch / "bin" / name).chmod(0o755)

    def run(self, *command, code=0, stdin="", **variables):
        env = self.env | variables
        ran = subprocess.run(
            command, cwd=self.folder, env=env, input=stdin, text=True, capture_output=True, check=False
        )
        assert code is None or ran.returncode == code, (ran.stdout + ran.stderr)[-6000:]
        ran.said = ran.stdout + ran.stderr
        return ran

    def shell(self, script, **options):
        return self.run("bash", "-eo", "pipefail", "-c", script, **options)

    def json(self, arguments, **options):
        return json.loads(self.shell(f"sqldag {arguments} --format json", **options).stdout)


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
