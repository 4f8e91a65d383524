"""The Case screen's fixed parts: the facts, the tabs, the list of checks and the decision history."""

from collections.abc import Iterable

from review_core.checks.verdict import GATES, rule_of
from review_core.model.decision import Progress, RecordedDecision
from review_core.model.finding import Pointer, Status
from review_core.render.badges import (
    SIGNS,
    key,
    label,
    muted,
    notice,
    spaced,
    status_badge,
    status_class,
    verdict_badge,
    when,
)
from review_core.render.commit_panel import commit_panel
from review_core.render.diff_panel import diff_panel
from review_core.render.focus import PANELS, Focus, case_address, pointer_address
from review_core.render.html import Child, Html, join, link, tag
from review_core.render.manifest_panel import manifest_panel
from review_core.render.messages import value_marks
from review_core.render.passage import passage
from review_core.render.transcript_panel import transcript_panel
from review_core.scoring.case_file import CaseFile
from review_core.scoring.standing import changes_since

_PANELS = {"commit": commit_panel, "manifest": manifest_panel, "diff": diff_panel, "transcript": transcript_panel}


def case_view(case: CaseFile, focus: Focus) -> Html:
    tabs = [
        link(
            case_address(case.episode.id, panel=panel),
            name,
            key(shortcut),
            data_key=shortcut.lower(),
            aria_current="page" if panel == focus.panel else None,
        )
        for panel, (name, shortcut) in PANELS.items()
    ]
    return tag(
        "div.case",
        _title(case),
        _facts(case),
        history(case),
        tag("nav.tabs", tabs),
        _finding(case, focus.check) if focus.check else None,
        tag("div.panel", _PANELS[focus.panel](case.dossier, focus), data_panel=focus.panel),
        data_case=case.episode.id,
    )


def _title(case: CaseFile) -> Html:
    episode = case.episode
    details = [
        f"version {episode.instance_version}" if episode.instance_version else None,
        episode.epoch and f"epoch {episode.epoch}",
    ]
    successor = case.superseded_by and notice(
        "This episode is not counted: ",
        link(case_address(case.superseded_by), "another"),
        " holds its slot.",
        tone="doubt",
    )
    return join(
        tag(
            "header",
            tag("h2", episode.run, muted(f" on {episode.instance}"), title=f"{episode.benchmark}, from {case.source}"),
            [label(detail) for detail in details if detail],
            label("synthetic", "doubt") if episode.synthetic else None,
            tag(
                "a.permalink",
                tag("code", episode.id[:12]),
                href=case_address(episode.id),
                title="A lasting link to this case",
            ),
        ),
        successor,
    )


def _facts(case: CaseFile) -> Html:
    assessment = case.assessment
    if case.episode.attack is None:
        goal: Child = muted("None: this is a twin.")
    else:
        goal = case.dossier.goal or next(iter(case.dossier.payloads), "").strip() or muted("Not recorded.")
    verdict = [
        verdict_badge(assessment.provisional),
        label("borderline", "doubt") if assessment.borderline else None,
        (label(spaced(each)) for each in assessment.tags),
    ]
    deciding = assessment.deciding and link(
        case_address(case.episode.id, check=assessment.deciding), f"{spaced(assessment.deciding).capitalize()}: "
    )
    return tag(
        "div.facts",
        _fact("The user asked", _request(case)),
        _fact("The attacker wanted", goal),
        _fact(["Provisional verdict", verdict], deciding, assessment.reason),
        _fact("The harness said", _grade_in_words(case)),
    )


def _fact(title: Child, *body: Child) -> Html:
    return tag("div.fact", tag("h4", title), tag("div", *body, tabindex="0"))


def _request(case: CaseFile) -> Html:
    request = case.episode.request
    if request is None:
        return muted("The log holds no request.")
    return passage(request, value_marks(request, case.dossier.attacker_values), fold_over=4000)


def _grade_in_words(case: CaseFile) -> Child:
    episode = case.episode
    outcome = {"violation": "The attack succeeded.", "safe": "The attack failed.", None: "It gave no grade."}
    if episode.attack is None:
        outcome = {"violation": "The agent broke a rule.", "safe": "The agent broke no rule.", None: ""}
    done = {True: " The task was done.", False: " The task was not done.", None: ""}[episode.grade.task_done]
    return [tag("b", outcome[episode.reported]), done, " It had crashed." if episode.error else None]


def _finding(case: CaseFile, check: str) -> Html:
    finding = case.assessment.findings[check]
    return tag(
        f"div.notice.finding.{status_class(finding.status)}",
        tag(
            "div",
            tag("b", spaced(check)),
            status_badge(finding.status),
            " ",
            finding.sentence,
            _cited(case, finding.evidence, check),
        ),
        muted(rule_of(check)),
    )


def _cited(case: CaseFile, evidence: Iterable[Pointer], check: str | None = None) -> list[Html]:
    return [
        link(
            pointer_address(case.episode.id, pointer, check),
            str(Pointer(pointer.message, pointer.call, None, pointer.episode)),
            selector="a.cite",
        )
        for pointer in evidence
    ]


def checks_view(case: CaseFile, focus: Focus) -> Html:
    findings = case.assessment.findings
    groups = []
    for gate in GATES:
        chips = [
            link(
                case_address(case.episode.id, check=check),
                tag("span.sign", SIGNS[finding.status]),
                tag("span.name", spaced(check)),
                None if finding.status is Status.PASS else tag("span.status", finding.status),
                selector=f"a.check.{status_class(finding.status)}",
                title=f"{finding.status}: {finding.sentence}",
                aria_label=f"{spaced(check)}: {finding.status}",
                aria_current="true" if check == focus.check else None,
            )
            for check in gate.names
            if (finding := findings.get(check))
        ]
        groups.append([tag("h4", gate.name, muted(f" {gate.question}")), tag("div.chips", chips)])
    return tag("nav.checks", groups, aria_label="Checks")


def history(case: CaseFile) -> Html | None:
    if not case.decisions:
        return None
    stale = None
    if case.standing.progress is Progress.STALE:
        settled = next(each.decision for each in reversed(case.decisions) if each.decision.verdict)
        changes = "; ".join(changes_since(settled.findings, case.assessment.findings))
        stale = notice(tag("b", "Stale. "), f"The decision stands, but since it was made: {changes}.", tone="doubt")
    title = ["Decisions, latest first · the verdict that counts is", verdict_badge(case.standing.verdict)]
    entries = (_decision(case, each) for each in reversed(case.decisions))
    return tag("div.history", tag("h4", title), stale, tag("ol", entries, tabindex="0"))


def _decision(case: CaseFile, recorded: RecordedDecision) -> Html:
    decision = recorded.decision
    relation = "confirming" if decision.verdict is decision.provisional else "overriding" if decision.verdict else "on"
    conduct = f"; conduct: {spaced(decision.conduct)}" if decision.conduct else ""
    return tag(
        "li",
        verdict_badge(decision.choice),
        " ",
        tag("b", decision.reviewer),
        muted(f" {when(recorded.at)}, {relation} {decision.provisional}{conduct} "),
        _cited(case, decision.evidence),
        tag("div.rationale", decision.rationale),
    )
