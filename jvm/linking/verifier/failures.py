"""The verifier's internal exceptions, and its limit on the work per method."""

from __future__ import annotations

from jvm.linking.verifier.types import Type
lazy from jvm.linking.verifier.frame import Frame

MAX_STEPS = 4_000_000  # per method; a step takes roughly a microsecond


class VerificationFailure(Exception):
    """A failure that is reported as a VerifyError. Callers set `bci` and `frame` as it propagates."""

    def __init__(self, message: str, reason: str = "", bci: int | None = None) -> None:
        super().__init__(message)
        self.message, self.reason, self.bci = message, reason, bci
        self.frame: Frame | None = None
        self.declared_frame: tuple[int, Frame] | None = None  # the mismatched stack map frame and its bci


class TypeMismatch(VerificationFailure):
    """The type of `slot`, such as `stack[1]`, is `actual`, which is not assignable to `expected`."""

    def __init__(self, message: str, slot: str, actual: Type, expected: Type) -> None:
        super().__init__(message)
        self.slot, self.actual, self.expected = slot, actual, expected


class MalformedCode(VerificationFailure):
    """A failure that is reported as a ClassFormatError."""


class StackMapSyntaxError(MalformedCode):
    """A StackMapTable cannot be parsed. In this case HotSpot does not fall back to type inference."""


class StepCounter:
    """Counts the work that is not linear in a method's size, so that no method can make the verifier hang.

    An example is thousands of overlapping handlers, each checked against thousands of different frames.
    """

    def __init__(self) -> None:
        self._total = 0

    def add_steps(self, step_count: int) -> None:
        """Count `step_count` more steps, and raise VerificationFailure if the total exceeds MAX_STEPS."""
        self._total += step_count
        if self._total > MAX_STEPS:
            raise VerificationFailure(
                "Method is too complex to verify", f"Hotplate's limit is {MAX_STEPS:,} steps for a method."
            )
