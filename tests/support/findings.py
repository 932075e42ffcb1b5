"""The JSON of `tally doctor` and `tally list`."""

import json


def by_check(result):
    assert result.returncode == 0, result.stderr
    return {finding["check"]: finding for finding in json.loads(result.stdout)["findings"]}


def troubles(findings):
    """The cause of each check that is not ok."""
    return {name: row["cause"] for name, row in findings.items() if row["status"] != "ok"}


def by_event(result):
    assert result.returncode == 0, result.stderr
    return {row["event"]: row for row in json.loads(result.stdout)["events"]}
