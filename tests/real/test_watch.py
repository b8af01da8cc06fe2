import base64
import email
import email.policy
import hmac
import json
import shutil

import pytest
from aiosmtpd.controller import Controller
from conftest import free_port, shared
from servers import Server, Slack

SETTINGS = """
    -- file: edges.csv
    upstream,downstream
    feed.x,load
    load,报表
    load,stock
    -- file: sqldag.yml
    edges: edges.csv
    sources: {feed.x: {owner: platform}}
    tasks:
      报表: {deadline: "04:00", owner: finance}
      stock: {deadline: "04:10", owner: supply}
"""


def write_history(project, arrival):
    """Thirty nights on which the feed comes at 01:00, then one on which it comes at `arrival`; each step takes 1 h."""
    rows = ["task,date,start,end,state"]
    for day in range(1, 32):
        hour, minute = arrival if day == 31 else (1, 0)
        for task, start, end in [("feed.x", 0, 0), ("load", 0, 1), ("报表", 1, 2), ("stock", 1, 2)]:
            times = ",".join(f"2026-03-{day:02}T{hour + hours:02}:{minute:02}Z" for hours in (start, end))
            rows.append(f"{task},2026-03-{day:02},{times},success")
    project.write("history/runs.csv", "\n".join(rows))


@pytest.fixture
def scan(project):
    def run(time, **options):
        ran = project.shell(f"sqldag watch --once --format json --now 2026-03-31T{time}", **options)
        return [json.loads(line)["subject"].split(": ", 1)[1] for line in ran.stdout.splitlines()]

    return run


def test_one_message_a_cause_and_more_only_when_things_change(project, scan):
    project.add(SETTINGS + "    watch: {stale_after: 6h}")
    write_history(project, (3, 0))
    assert scan("00:30") == scan("01:10") == []
    assert scan("02:20") == ["2 deadlines at risk because of feed.x"]
    assert scan("02:20") == scan("02:25") == []
    assert scan("03:00") == scan("03:30") == []
    assert scan("04:15") == ["2 deadlines missed because of feed.x"]
    assert scan("04:30") == []
    assert scan("05:05") == ["finished late, after the delay of feed.x"]
    assert scan("05:10") == []


def test_a_muted_cause_is_silent_and_a_pager_gets_its_key_and_its_resolve(project, scan):
    pager = Server()
    body = "{dedup_key: '{key}', event_action: '{event}', payload: {severity: '{severity}'}}"
    project.add(f"{SETTINGS}    watch: {{stale_after: 6h, channels: {{pager: {{kind: webhook, body: {body}}}}}}}")
    project.env["SQLDAG_WEBHOOK_URL"] = pager.url
    write_history(project, (3, 0))
    assert "did you mean" in project.shell("sqldag mute feed.y --until 2h", code=2).stderr
    project.shell("sqldag mute feed.x --until 2026-03-31T02:30")
    assert scan("02:20") == []
    assert scan("02:35") == ["2 deadlines at risk because of feed.x"]
    project.shell("sqldag mute feed.x --until 2026-03-31T09:00")
    assert scan("04:15") == []
    assert scan("05:05") == ["finished late, after the delay of feed.x"]
    assert pager.received == [
        {"dedup_key": "warehouse/2026-03-31/feed.x", "event_action": event, "payload": {"severity": severity}}
        for event, severity in [("trigger", "warning"), ("resolve", "info")]
    ]


def test_a_history_that_stops_is_an_alert(project, scan):
    write_history(project.add(SETTINGS + "    watch: {stale_after: 30m}"), (2, 0))
    project.replace("sqldag.yml", '"04:', '"14:')
    assert scan("01:40") == ["the run history has stopped updating"]
    assert scan("01:45") == []
    assert scan("02:00") == ["the run history is updating again"]
    project.write("history/broken.csv", "task,date,start,end,state\nload,never,,,success")
    assert scan("02:05", code=2) == ["the night cannot be watched"]


def test_channels_are_routed_by_owner_signed_and_tried_again(project, scan):
    slack, dingtalk, feishu, wecom, sms, form, mails, port = Slack(), *(Server() for _ in range(5)), [], free_port()

    class Mailbox:
        async def handle_DATA(self, _server, _session, envelope):
            mails.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            return "250 OK"

    project.add(f"""{SETTINGS}
    watch:
      stale_after: 6h
      channels:
        all: {{kind: slack}}
        finance: {{kind: mail, owners: finance, from: sqldag@example.com, to: [财务 <finance@example.com>]}}
        supply: {{kind: dingtalk, owners: supply, url_env: DINGTALK, secret_env: SECRET}}
        platform: {{kind: feishu, owners: platform, url_env: FEISHU, secret_env: SECRET}}
        nobody: {{kind: wecom, owners: growth, url_env: WECOM}}
        sms: {{kind: webhook, url_env: SMS, body: {{to: [1], say: "! {{text}}"}}}}
        form: {{kind: webhook, url_env: FORM, form: {{say: "{{subject}}"}}}}
    """)
    write_history(project, (3, 0))
    servers = {
        "SLACK_WEBHOOK_URL": slack,
        "DINGTALK": dingtalk,
        "FEISHU": feishu,
        "WECOM": wecom,
        "SMS": sms,
        "FORM": form,
    }
    project.env |= {name: f"{server.url}/hook?key=secret-key" for name, server in servers.items()}
    assert "SMTP_URL is not set" in project.shell("sqldag watch", code=2).stderr
    project.env |= {"SMTP_URL": f"smtp://127.0.0.1:{port}", "SECRET": "s3"}

    dingtalk.refusals.append((200, {"errcode": 310000, "errmsg": "bad key secret-key"}, {}))
    failed = project.shell("sqldag watch --once --now 2026-03-31T02:20", code=2)
    assert "2 alerts could not be delivered" in failed.stderr
    assert "secret-key" not in failed.said + (project.folder / ".sqldag/alerts.json").read_text()
    smtp = Controller(Mailbox(), hostname="127.0.0.1", port=port)
    smtp.start()
    assert scan("02:21") == scan("02:22") == []
    smtp.stop()

    assert [len(server.received) for server in servers.values()] == [1, 1, 1, 0, 1, 1]
    [mail] = mails
    assert (mail["To"], "报表 (finance)" in mail.get_content()) == ("财务 <finance@example.com>", True)
    assert "stock" not in mail.get_content()
    assert "报表" not in dingtalk.received[0]["text"]["content"]
    assert "stock (supply)" in feishu.received[0]["content"]["text"]
    assert sms.received == [{"to": [1], "say": f"! {slack.received[0]['text']}"}]
    assert form.received == [{"say": ["warehouse, run of 2026-03-31: 2 deadlines at risk because of feed.x"]}]

    def signed(key, text):
        return base64.b64encode(hmac.digest(key.encode(), text.encode(), "sha256")).decode()

    assert dingtalk.queries[0]["sign"] == signed("s3", f"{dingtalk.queries[0]['timestamp']}\ns3")
    assert feishu.received[0]["sign"] == signed(f"{feishu.received[0]['timestamp']}\ns3", "")


def test_a_failure_with_no_retry_left_is_told_at_once(project, scan):
    write_history(project.add(SETTINGS + "      load: {retries: 0}\n    watch: {stale_after: 9h}"), (0, 0))
    rows = (project.folder / "history/runs.csv").read_text().splitlines()[:-3]
    project.write("history/runs.csv", "\n".join([*rows, "load,2026-03-31,2026-03-31T00:00Z,2026-03-31T00:05Z,failed"]))
    assert scan("00:06") == ["2 deadlines at risk because of load"]
    assert scan("00:40") == scan("01:30") == []


@pytest.mark.slow
def test_a_bad_night_of_hundreds_of_deadlines_is_a_few_messages(project):
    shutil.copytree(shared("history/simulated"), project.folder, dirs_exist_ok=True)
    times = [f"2026-06-21T{minutes // 60:02}:{minutes % 60:02}" for minutes in range(30, 570, 10)]
    sent = [project.shell(f"sqldag watch --once --format json --now {time}").stdout for time in times]
    assert 1 < len("".join(sent).splitlines()) < 12


def test_after_an_outage_a_channel_hears_what_is_true_now(project, scan):
    port = free_port()
    project.add(
        SETTINGS
        + "    watch: {stale_after: 6h, link: 'https://wiki.example.com/night', channels: {chat: {kind: webhook}}}"
    )
    write_history(project, (3, 0))
    scan("02:20", code=2, SQLDAG_WEBHOOK_URL=f"http://127.0.0.1:{port}")
    scan("04:15", code=2, SQLDAG_WEBHOOK_URL=f"http://127.0.0.1:{port}")
    waiting = [message for _, message in json.loads((project.folder / ".sqldag/alerts.json").read_text())["outbox"]]
    assert [message["subject"].split(": ")[1] for message in waiting] == ["2 deadlines missed because of feed.x"]
    assert "Next: " in waiting[0]["text"] and "https://wiki.example.com/night" in waiting[0]["text"]
