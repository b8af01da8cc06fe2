"""Tasks whose queries must return no row."""

from __future__ import annotations

from typing import Any

from .alerts import Event, alert, masked
from .neutral.commands import with_values
from .neutral.periods import runs_hourly
from .operators import Script
from .versions import AirflowException, AirflowFailException, final_failure

# Slack cuts a longer message.
MAX_VERDICT_CHARACTERS = 3000


class CheckScript(Script):
    """An engine that breaks down is tried again like any other. Bad rows stay bad, so a verdict is final."""

    def execute(self, context: Any) -> None:
        check, is_hourly = self.row.check, runs_hourly(self.row.cadence)
        assert check is not None
        try:
            super().execute(context)
            failure = self.verdict(context)
        except AirflowException as error:
            if not check.has_assertion and not check.only_warns:
                raise
            failure = AirflowFailException(str(error))
            failure.engine_line = getattr(error, "engine_line", "")
        if failure is None:
            return
        if not check.only_warns:
            raise failure
        self.log.warning("%s", failure)
        facts = {"dag_run": context["dag_run"], "ti": context["ti"], "exception": failure}
        event = Event("warning", f"{self.row.id} failed, and its readers go on", self.row.owner, self.row.name)
        alert(self.project, is_hourly, event, facts)

    def verdict(self, context: Any) -> Any:
        """The exception that tells of the bad rows, or `None`."""
        check, counts = self.row.check, self.subprocess_hook.log.counts
        assert check is not None
        if len(counts) < len(check.tests):
            error = AirflowException("the engine did not print the check's results, so nothing was checked")
            error.engine_line = str(error)
            raise error
        period = self.project.calendar.of(context["dag_run"], runs_hourly(self.row.cadence))
        lines = [
            f"{meaning}: {counts[number]}. To see them:\n{with_values(self.project, self.row, period, query)}"
            for number, (meaning, query) in enumerate(check.tests)
            if counts[number]
        ]
        if not lines:
            return None
        return final_failure(masked("\n".join(lines), self.project)[:MAX_VERDICT_CHARACTERS])
