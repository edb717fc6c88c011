"""What the review of an evaluation found, by cause."""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from django.template.loader import render_to_string

from coverslip.errors import Refusal
from coverslip.slides.pyramid import encode
from coverslip_inference.review import curves, queues, tables
from coverslip_inference.review.items import ERRORS, Item
from coverslip_inference.review.models import Evaluation, Verdict
from coverslip_inference.review.verdicts import latest_verdicts

EXAMPLES = 4
NO_CAUSE = "no cause given"


@dataclass
class CauseCount:
    cause: str
    count: int
    by_outcome: dict[str, int]
    by_finding: dict[str, int]
    examples: list[Item]


@dataclass
class Summary:
    errors: int
    errors_reviewed: int
    by_finding: dict[str, int]
    hard_examples: int
    causes: list[CauseCount]


def summary_of(evaluation: Evaluation) -> Summary:
    verdicts, items = latest_verdicts(evaluation), queues.all_items(evaluation)
    by_cause = defaultdict(list)
    for item in items:
        if item.key in verdicts:
            by_cause[verdicts[item.key].cause or NO_CAUSE].append(item)
    causes = [
        CauseCount(
            cause,
            len(own),
            dict(Counter(item.outcome for item in own)),
            dict(Counter(verdicts[item.key].finding for item in own)),
            own[:EXAMPLES],
        )
        for cause, own in by_cause.items()
    ]
    errors = [item for item in items if item.outcome in ERRORS]
    return Summary(
        errors=len(errors),
        errors_reviewed=sum(item.key in verdicts for item in errors),
        by_finding=dict(Counter(verdict.finding for verdict in verdicts.values())),
        hard_examples=evaluation.verdicts.exclude(hard_example=None).count(),
        causes=sorted(causes, key=lambda each: (each.cause == NO_CAUSE, -each.count)),
    )


def verdict_rows(evaluation: Evaluation) -> Iterator[list[object]]:
    """Every error, reviewed or not, and whatever else has a verdict."""
    yield [
        *("file", "x", "y", "outcome", "reference", "call", "score"),
        *("verdict", "cause", "comment", "reviewer", "time", "proposed label", "correction"),
    ]
    verdicts = latest_verdicts(evaluation)
    for item in queues.all_items(evaluation):
        row: list[object] = [
            item.name,
            *map(round, item.middle),
            item.outcome,
            item.reference,
            item.call,
            item.score,
        ]
        if verdict := verdicts.get(item.key):
            correction = getattr(verdict, "correction", None)
            row += [verdict.finding, verdict.cause, verdict.comment, verdict.user.name]
            row += [verdict.created_at.isoformat(timespec="seconds")]
            yield row + ([correction.label, correction.state] if correction else ["", ""])
        elif item.outcome in ERRORS:
            yield row + [""] * 7


def _examples(
    evaluation: Evaluation, cause: CauseCount, verdicts: dict[str, Verdict]
) -> Iterator[tuple[Item, Verdict, str]]:
    for item in cause.examples:
        picture = ""
        with suppress(Refusal):  # A slide that is gone leaves its caption.
            picture = base64.b64encode(
                encode(queues.picture_of(evaluation, item).reduce(2))
            ).decode()
        yield item, verdicts[item.key], picture


def report_of(evaluation: Evaluation) -> str:
    summary, verdicts = summary_of(evaluation), latest_verdicts(evaluation)
    has_figures = not evaluation.is_for_learning
    charts = curves.charts_of([evaluation]) if has_figures else []
    return render_to_string(
        "review_report.html",
        {
            "evaluation": evaluation,
            "result": evaluation.result,
            "figures": list(zip(*tables.table_2([evaluation]), strict=True)) if has_figures else [],
            "curves": charts and base64.b64encode(curves.figure_of(charts, "svg")).decode(),
            "summary": summary,
            "findings": list(summary.by_finding.items()),
            "causes": [
                (cause, list(_examples(evaluation, cause, verdicts))) for cause in summary.causes
            ],
        },
    )
