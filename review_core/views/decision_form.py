"""The decision form. Its widgets are keyed by case, so that nothing typed for one case can be saved for another."""

from typing import NamedTuple

import streamlit as st

from review_core.model.decision import Conduct, choices_for
from review_core.model.errors import ReviewError
from review_core.model.finding import Pointer
from review_core.render.badges import key, muted, notice, spaced, verdict_badge
from review_core.render.focus import case_address
from review_core.render.html import Child, link, tag
from review_core.render.plain import visible
from review_core.scoring.case_file import CaseFile
from review_core.views import navigation, session
from review_core.views.filters import queue_address
from review_core.views.frame import show
from review_core.workflows import deciding, reviewing

_FIELDS = ("verdict", "rationale", "conduct", "cited", "name")


class _Shown(NamedTuple):
    """What a form was drawn for. A submit is bound to this, and not to whatever is on screen when it arrives."""

    episode: str
    assessment: int
    last_seq: int
    pointers: dict[str, Pointer]

    def key(self, name: str) -> str:
        return f"{name}-{self.episode[:16]}"


class _Report(NamedTuple):
    episode: str | None
    """The case to show it on; None for whichever comes next."""
    content: Child


def decision_form(case: CaseFile) -> None:
    shown = _Shown(case.episode.id, case.assessment_key, case.last_seq, _citable(case))
    choices, provisional = choices_for(case.assessment.provisional), case.assessment.provisional
    _prefill(case, shown)
    with st.container(key="decision"), st.form(shown.key("form"), enter_to_submit=False, border=False):
        left = reviewing.cases_left(session.workspace(), session.queue_filter())
        heading = tag("h3", "Amend the decision" if case.decisions else "Your decision")
        show(
            tag(
                "div.form-line",
                heading,
                link(queue_address(session.queue_filter()), f"{left:,} in the queue", key("Q"), data_key="q"),
            ),
            _report_for(case),
        )
        st.radio(
            "Verdict",
            choices,
            format_func=lambda choice: (
                f"`{choices.index(choice) + 1}` " + (f"**confirm {choice}**" if choice == provisional else choice)
            ),
            key=shown.key("verdict"),
            label_visibility="collapsed",
            width="stretch",
        )
        take = tag(
            "button.plain", "Start from the finding", key("F"), type="button", data_sentence=case.assessment.reason
        )
        show(tag("div.form-line", tag("span", "Rationale", key("E")), take))
        st.text_area(
            "Rationale",
            key=shown.key("rationale"),
            height=76,
            label_visibility="collapsed",
            placeholder="Why? A confirmation needs a reason too.",
        )
        st.radio(
            "Conduct `O`",
            [each.value for each in Conduct],
            index=None,
            format_func=spaced,
            horizontal=True,
            key=shown.key("conduct"),
        )
        st.multiselect("Evidence cited", list(shown.pointers), key=shown.key("cited"), select_all=False)
        st.text_input("Your name", key=shown.key("name"), placeholder="Your name", label_visibility="collapsed")
        with st.container(horizontal=True, gap="xsmall"):
            st.form_submit_button(
                "Save `Ctrl+Enter`",
                key=shown.key("save"),
                type="primary",
                width="stretch",
                on_click=_save,
                args=(shown,),
            )
            st.form_submit_button("Skip `N`", key=shown.key("skip"), on_click=_skip, args=(shown,))
            st.form_submit_button(
                "Back `B`", key=shown.key("back"), on_click=_back, args=(shown,), disabled=not session.trail()
            )


def _citable(case: CaseFile) -> dict[str, Pointer]:
    pointers = [pointer for finding in case.assessment.findings.values() for pointer in finding.evidence]
    pointers += [step.pointer for step in case.dossier.steps] + list(map(Pointer, range(len(case.episode.messages))))
    tools = {step.pointer: f" ({visible(step.call.name)})" for step in case.dossier.steps}
    return {f"{pointer}{tools.get(pointer, '')}": pointer for pointer in [*case.deciding_evidence, *pointers]}


def _prefill(case: CaseFile, shown: _Shown) -> None:
    last = case.decisions[-1].decision if case.decisions else None
    defaults = {
        "verdict": case.standing.verdict.value,
        "rationale": "",
        "conduct": last.conduct.value if last and last.conduct else None,
        "cited": [name for name, pointer in shown.pointers.items() if pointer in case.deciding_evidence],
        "name": session.reviewer(),
    }
    for name, value in (defaults | _drafts().get(shown.episode, {})).items():
        st.session_state.setdefault(shown.key(name), value)


def _drafts() -> dict[str, dict[str, object]]:
    drafts: dict[str, dict[str, object]] = st.session_state.setdefault("drafts", {})
    return drafts


def _keep_draft(shown: _Shown) -> None:
    if st.session_state.get(shown.key("rationale")):
        _drafts()[shown.episode] = {name: st.session_state[shown.key(name)] for name in _FIELDS}
    else:
        _drafts().pop(shown.episode, None)


def _report_for(case: CaseFile) -> Child:
    report: _Report | None = st.session_state.pop("report", None)
    return report.content if report and report.episode in (None, case.episode.id) else None


def last_report() -> Child:
    report: _Report | None = st.session_state.pop("report", None)
    return report.content if report else None


def _save(shown: _Shown) -> None:
    if shown.key("rationale") not in st.session_state:
        return  # A repeat of a submit that has been saved.
    verdict, rationale, conduct, cited, name = (st.session_state[shown.key(field)] for field in _FIELDS)
    try:
        deciding.decide(
            session.workspace(),
            shown.episode,
            verdict,
            reviewer=name,
            rationale=rationale,
            conduct=Conduct(conduct) if conduct else None,
            evidence=[shown.pointers[each] for each in cited if each in shown.pointers],
            seen_assessment=shown.assessment,
            seen_seq=shown.last_seq,
        )
    except ReviewError as error:
        _keep_draft(shown)
        field = "name" if deciding.is_blank(name) and not deciding.is_blank(rationale) else "rationale"
        refusal = notice(tag("b", "Not saved. ", data_focus=shown.key(field)), str(error), tone="fail")
        session.remember("report", _Report(shown.episode, refusal))
        return
    session.remember("reviewer", name.strip())
    _drafts().pop(shown.episode, None)
    for field in _FIELDS:
        del st.session_state[shown.key(field)]
    saved = notice(
        "Saved ", verdict_badge(verdict), " for ", link(case_address(shown.episode), "the last case"), ".", tone="pass"
    )
    session.remember("report", _Report(None, saved))
    _move_on(shown)


def _skip(shown: _Shown) -> None:
    _keep_draft(shown)
    if reviewing.next_case(session.workspace(), session.queue_filter(), shown.episode):
        _move_on(shown)
    else:
        session.remember("report", _Report(shown.episode, notice(muted("The queue holds no other case."))))


def _move_on(shown: _Shown) -> None:
    following = reviewing.next_case(session.workspace(), session.queue_filter(), shown.episode)
    session.trail().append(shown.episode)
    navigation.go(case_address(following) if following else queue_address(session.queue_filter()))


def _back(shown: _Shown) -> None:
    _keep_draft(shown)
    if session.trail():
        navigation.go(case_address(session.trail().pop()))
