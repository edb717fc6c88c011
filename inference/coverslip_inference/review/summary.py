"""What the review of an evaluation found, by cause."""

import base64
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass

from django.template.loader import render_to_string

from coverslip.errors import Refusal
from coverslip.slides.pyramid import encode
from coverslip_inference.review import curves, pictures, queues, tables
from coverslip_inference.review.items import ERRORS, NOTHING, Item, in_words
from coverslip_inference.review.mitosis_results import MOST_ITEMS_A_QUEUE
from coverslip_inference.review.models import Evaluation, Verdict
from coverslip_inference.review.verdicts import agreed_finding, standing_by_item, teaching_slides

EXAMPLES = 4
NO_CAUSE = "no cause given"
DISPUTED = "reviewers-disagree"


@dataclass
class CauseCount:
    cause: str
    count: int
    by_outcome: dict[str, int]
    by_finding: dict[str, int]
    examples: list[Item]


@dataclass
class Summary:
    """`teaches`: a model may learn from some of its slides. `is_cut`: the queues omit items."""

    errors: int
    errors_reviewed: int
    is_cut: bool
    by_finding: dict[str, int]
    corrections: dict[str, int]  # by state
    teaches: bool
    hard_examples: int
    causes: list[CauseCount]


def summary_of(evaluation: Evaluation) -> Summary:
    """An item counts under each cause that a reviewer gave it."""
    verdicts, totals = standing_by_item(evaluation), queues.totals(evaluation)
    reviewed = [item for item in queues.all_items(evaluation) if item.key in verdicts]
    findings = {key: agreed_finding(own) or DISPUTED for key, own in verdicts.items()}
    by_cause = defaultdict(list)
    for item in reviewed:
        for cause in {each.cause for each in verdicts[item.key] if each.cause} or {NO_CAUSE}:
            by_cause[cause].append(item)
    causes = [
        CauseCount(
            cause,
            len(own),
            dict(Counter(item.outcome for item in own)),
            dict(Counter(findings[item.key] for item in own)),
            own[:EXAMPLES],
        )
        for cause, own in by_cause.items()
    ]
    proposals = {
        (key, each.proposal.label, each.proposal.state)
        for key, own in verdicts.items()
        for each in own
        if each.proposal
    }
    counted = {slide["slide"] for slide in (evaluation.result or {})["slides"]}
    teaching = teaching_slides(evaluation.model.project_id).values_list("pk", flat=True)
    return Summary(
        errors=sum(totals[outcome] for outcome in ERRORS),
        errors_reviewed=sum(item.outcome in ERRORS for item in reviewed),
        is_cut=queues.is_cut(evaluation),
        by_finding=dict(Counter(findings.values())),
        corrections=dict(Counter(sorted(state for *_, state in proposals))),
        teaches=not counted.isdisjoint(teaching),
        hard_examples=evaluation.verdicts.exclude(hard_example=None).count(),
        causes=sorted(causes, key=lambda each: (each.cause == NO_CAUSE, -each.count, each.cause)),
    )


def verdicts_file_name(evaluation: Evaluation) -> str:
    cut = f" (the first {MOST_ITEMS_A_QUEUE} of each queue)" * queues.is_cut(evaluation)
    return f"verdicts{cut}.csv"


def verdict_rows(evaluation: Evaluation) -> Iterator[list[object]]:
    """Each reviewer's verdicts, and the queues' errors that have none."""
    of_verdict = [
        *("verdict", "cause", "comment", "reviewer", "time"),
        *("proposed label", "correction", "reviewers disagree"),
    ]
    yield ["file", "x", "y", "outcome", "reference", "call", "score", *of_verdict]
    verdicts = standing_by_item(evaluation)
    for item in queues.all_items(evaluation):
        row = [item.name, *map(round, item.middle), item.outcome, item.reference, item.call]
        own = verdicts.get(item.key, [])
        for each in own:
            yield [
                *(*row, item.score, each.finding, each.cause, each.comment, each.user.name),
                each.created_at.isoformat(timespec="seconds"),
                *((each.proposal.label, each.proposal.state) if each.proposal else ("", "")),
                "no" if agreed_finding(own) else "yes",
            ]
        if not own and item.outcome in ERRORS:
            yield [*row, item.score, *[""] * len(of_verdict)]


def _listed(counts: Mapping[str, int]) -> str:
    return "; ".join(f"{in_words(name)}: {number:,}" for name, number in counts.items())


def _caption(item: Item, verdicts: list[Verdict]) -> str:
    reference = "no mark" if item.reference == NOTHING else item.reference
    call = "not found" if item.call == NOTHING else f"called {item.call}"
    lines = [f"{item.name}: {reference}, {call}."]
    for each in verdicts:
        change = (
            f", should be {each.proposal.label} ({each.proposal.state})" if each.proposal else ""
        )
        lines.append(f"{each.user.name}: {in_words(each.finding)}{change}. {each.comment}".strip())
    return "\n".join(lines)


def _picture(evaluation: Evaluation, item: Item) -> str:
    with suppress(Refusal):  # A slide that is gone leaves its caption.
        return base64.b64encode(encode(pictures.picture_of(evaluation, item).reduce(2))).decode()
    return ""


def report_of(evaluation: Evaluation) -> str:
    summary, verdicts = summary_of(evaluation), standing_by_item(evaluation)
    has_figures = not evaluation.is_for_learning
    charts = curves.charts_of([evaluation]) if has_figures else []
    table = tables.table_2([evaluation]) if has_figures else []
    causes = [
        (
            cause,
            _listed(cause.by_outcome),
            [(_picture(evaluation, e), _caption(e, verdicts[e.key])) for e in cause.examples],
        )
        for cause in summary.causes
    ]
    return render_to_string(
        "review_report.html",
        {
            "evaluation": evaluation,
            "result": evaluation.result,
            "figures": [row for row in zip(*table, strict=True) if any(row[1:])],
            "curves": charts and base64.b64encode(curves.figure_of(charts, "svg")).decode(),
            "summary": summary,
            "most_listed": f"{MOST_ITEMS_A_QUEUE:,}",
            "findings": _listed(summary.by_finding),
            "corrections": _listed(summary.corrections),
            "causes": causes,
        },
    )
