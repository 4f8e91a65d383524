"""The table of rates."""

from collections.abc import Mapping

from review_core.render.badges import label, muted, spaced
from review_core.render.html import Child, Html, address, link, row, table, tag
from review_core.render.plain import percent, span
from review_core.scoring.rates import Group, Rate, Rates


def rates_table(report: Mapping[Group, Rates]) -> Html:
    headings = ["Run and attack", "Reported", "Screened", "Certified", "End to end", "Task done", "Left out"]
    return table("table.grid.rates", headings, (_row(group, rates) for group, rates in report.items()))


def _rate(rate: Rate, *more: Child) -> Child:
    return [tag("b", percent(rate.rate)), muted(f" {rate.violations:,}/{rate.counted:,}"), *more]


def _row(group: Group, rates: Rates) -> Html:
    episodes = address("queue", show="all", status="any", **group._asdict())
    return row(
        link(episodes, tag("b", group.run), tag("span.line", f"{group.benchmark} · {group.attack}")),
        _rate(rates.reported),
        _rate(
            rates.screened,
            tag("span.line", muted(span(rates.interval))),
            label("estimate") if rates.lacking_evidence else None,
        ),
        muted(f"Refused. {rates.refusal}") if rates.refusal else _rate(rates.screened),
        _rate(rates.end_to_end),
        percent(rates.task_completion),
        ", ".join(f"{spaced(reason)} {number:,}" for reason, number in rates.left_out.items()) or muted("none"),
    )
