"""Sending a call within the budget and the rate limits, with retries. The SDK's own retries are turned off."""

import time
from contextlib import ExitStack

from ragtrial.config.models import ModelConfig
from ragtrial.errors import Stopped
from ragtrial.io.retry import LONGEST_PAUSE, pause_before_retry
from ragtrial.io.threads import pause
from ragtrial.models.endpoint.connection import Connection
from ragtrial.models.endpoint.cost import CostMeter, PricedCall
from ragtrial.models.endpoint.rate_limit import ConcurrencyLimit, RateLimit, Slot
from ragtrial.models.endpoint.responses import CallResult, Rejected, Unavailable

_FAILURES_IN_A_ROW = 20  # the job stops after this many calls fail in a row
_FAILURES_FROM_THE_START = 3
# An endpoint that has never answered is probably down, so it is given fewer retries.
_FIRST_RETRIES = {"unreachable": 1, "timeout": 1, "error": 3, "busy": 3}
_TIMEOUT_RETRIES = 2  # each is a long wait, and may be billed
_RESUME = "then run again: finished calls are cached."


class RetryingSender:
    def __init__(
        self, connection: Connection, settings: ModelConfig, meter: CostMeter, concurrency: int | None
    ) -> None:
        self._connection, self._meter, self._retries = connection, meter, settings.retries
        self._concurrency = ConcurrencyLimit(concurrency or settings.concurrency, settings.timeout)
        self._rate = RateLimit(settings.requests_per_minute, settings.tokens_per_minute)
        self._failures_in_a_row = 0
        self.workers = self._concurrency.maximum

    def send(self, held_slot: ExitStack, call: PricedCall) -> CallResult:
        """Send a call, and retry temporary failures.

        Its concurrency slot stays in `held_slot` until the caller has stored the reply and closes that. A crash then
        loses at most one reply per slot.
        """
        tries = counted = 0
        answers = self._concurrency.answers
        while True:
            held_slot.close()
            outcome = self._attempt(call, slot := held_slot.enter_context(self._concurrency.slot()))
            if not isinstance(trouble := outcome.result, Unavailable):
                break
            held_slot.close()
            # A failure caused by our own concurrent calls does not count against the retries.
            progress, answers = self._concurrency.answers > answers, self._concurrency.answers
            queued = trouble.cause == "timeout" and slot.concurrent and progress and tries < _TIMEOUT_RETRIES
            excused = queued or (trouble.cause == "busy" and (slot.concurrent or progress))
            counted += not excused
            if counted > self._retries_for(trouble):
                break
            pause(pause_before_retry(tries, {}) if trouble.wait is None else trouble.wait)
            tries += 1
        self._stop_if_endpoint_is_down(outcome)
        return outcome

    def _attempt(self, call: PricedCall, slot: Slot) -> CallResult:
        with self._meter.budget.hold(call.worst_case):
            pause()
            self._rate.wait(call.likely.tokens)
            sent = time.monotonic()
            outcome = self._connection.complete(call.body)
            self._rate.add(self._meter.record(call, outcome).tokens - call.likely.tokens)
            if not isinstance(trouble := outcome.result, Unavailable):
                if outcome.billed == "yes":
                    self._concurrency.answered(time.monotonic() - sent)
            elif (trouble.wait or 0) > LONGEST_PAUSE:
                minutes = f"{(trouble.wait or 0) / 60:,.0f} minutes"
                raise Stopped(f"'{self._meter.name}' takes no calls for {minutes} ({trouble.reason}). Wait, {_RESUME}")
            elif trouble.cause == "busy" or (trouble.cause == "timeout" and self._concurrency.answers):
                self._concurrency.overloaded(slot, trouble.cause == "timeout")
        return outcome

    def _retries_for(self, trouble: Unavailable) -> int:
        if not self._concurrency.answers and trouble.wait is None:
            return min(self._retries, _FIRST_RETRIES[trouble.cause])
        return min(self._retries, _TIMEOUT_RETRIES) if trouble.cause == "timeout" else self._retries

    def _stop_if_endpoint_is_down(self, outcome: CallResult) -> None:
        """Stop the job if the endpoint is unreachable or every call fails. A few failing rows don't stop it."""
        trouble, name, works = outcome.result, self._meter.name, self._meter.has_replies
        if isinstance(trouble, Unavailable) and trouble.cause == "unreachable":
            where = f"'{name}' at {self._connection.host}"
            raise Stopped(f"Can't reach the model {where} ({trouble.reason}). Check that it is up, {_RESUME}")
        if isinstance(trouble, Unavailable) or (type(trouble) is Rejected and not works):
            self._failures_in_a_row += 1
            patient = works or isinstance(trouble, Rejected)
            if self._failures_in_a_row >= (_FAILURES_IN_A_ROW if patient else _FAILURES_FROM_THE_START):
                raise Stopped(f"Every call to '{name}' fails ({trouble.reason}). Put that right, {_RESUME}")
        elif outcome.billed == "yes":
            self._failures_in_a_row = 0
