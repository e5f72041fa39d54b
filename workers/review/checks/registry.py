"""Every check, in the order in which they run. A new one takes one line here."""

from remand.workers.review.checks.calls.check import CallCheck
from remand.workers.review.checks.check import Check
from remand.workers.review.checks.conflicts import checks as conflicts
from remand.workers.review.checks.cpu import CpuThread
from remand.workers.review.checks.graphs.check import GraphCheck
from remand.workers.review.checks.injection import InjectionCheck
from remand.workers.review.checks.known_errors import KnownErrorCheck
from remand.workers.review.checks.skipped_tools import SkippedToolCheck
from remand.workers.review.checks.sql_names import SqlNameCheck
from remand.workers.review.checks.truth.check import DisputedFactCheck, PassCheck
from remand.workers.review.checks.truth.source import TruthSources
from remand.workers.review.document.document import Document


class Checks:
    """Nothing is started or connected to until a check is run, so Laya can hold these too."""

    def __init__(self) -> None:
        self.cpu, self.truth = CpuThread(), TruthSources()
        self.before_judges: list[Check] = [
            KnownErrorCheck(),
            CallCheck(),
            SkippedToolCheck(),
            InjectionCheck(),
            SqlNameCheck(),
            conflicts.SAFETY,
            conflicts.TEMPORAL,
            conflicts.LOGICAL,
            conflicts.TERMINOLOGY,
            conflicts.ASSUMPTION,
            conflicts.FactualCheck(),
            conflicts.GRANULARITY,
            GraphCheck(self.cpu),
            DisputedFactCheck(self.truth),
        ]
        self.after_judges: list[Check] = [PassCheck(self.truth)]

    def any_applies(self, document: Document, scored: bool) -> bool:
        for check in self.before_judges + self.after_judges:
            if check.applies(document, scored):
                return True
        return False

    async def aclose(self) -> None:
        self.cpu.close()
        await self.truth.aclose()
