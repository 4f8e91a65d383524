"""The decision form. Its widgets are keyed by case, so that nothing typed for one case can be saved for another.

Their values are never set from here: the browser keeps the draft, and knows it better after a restart or a reload.
"""

import secrets
from contextlib import suppress
from typing import NamedTuple

import streamlit as st

from review_core.model.decision import UNSURE, Conduct, Decision, choices_for, in_force
from review_core.model.errors import ReviewError
from review_core.model.finding import Pointer, Tag
from review_core.model.team import is_blank, person
from review_core.render.badges import key, muted, spaced, verdict_badge
from review_core.render.focus import case_address
from review_core.render.html import Child, address, link, tag
from review_core.render.plain import visible
from review_core.scoring.case_file import CaseFile
from review_core.views import identity, navigation, session
from review_core.views.filters import queue_address
from review_core.views.frame import announce, announcement, show
from review_core.workflows import deciding, reviewing
from review_core.workflows.deciding import Seen

_FIELDS = ("verdict", "rationale", "conduct", "cited")


class _Shown(NamedTuple):
    """What a form was drawn for. A submit is bound to this, and not to whatever is on screen when it arrives."""

    episode: str
    seen: Seen
    settling: bool
    pointers: dict[str, Pointer]

    @property
    def short(self) -> str:
        return self.episode[:16]

    def key(self, name: str) -> str:
        return f"{name}-{self.short}"


def decision_form(case: CaseFile, warning: Child) -> None:
    shown = _Shown(case.episode.id, Seen(case.assessment_key, case.last_seq, case.blind), case.settling, _citable(case))
    with st.container(key="decision"), st.form(shown.key("form"), enter_to_submit=False, border=False):
        heading = st.empty()
        _fields(case, shown)
        identity.name_field(shown.key("name"), labelled=False)
        with st.container(horizontal=True, gap="xsmall"):
            label = f"{'Settle' if case.settling else 'Save'} `Ctrl+Enter`"
            saving = st.form_submit_button(
                label, key=shown.key("save"), type="primary", width="stretch", on_click=_save, args=(shown,)
            )
            st.form_submit_button("Skip `N`", key=shown.key("skip"), on_click=_skip, args=(shown,))
            st.form_submit_button("Back `B`", key=shown.key("back"), on_click=_back, disabled=not session.trail())
        if saving and not st.session_state.get("form-drawn"):
            # A restarted server never drew the form that was sent, so it cannot know what the reviewer saw.
            announce(tag("b", "Not saved. "), "The server has restarted. Your text is kept: save again.", tone="fail")
        session.remember("form-drawn", True)
        with heading:
            show(_heading(case, shown), announcement(), warning)


def _fields(case: CaseFile, shown: _Shown) -> None:
    choices = [each for each in choices_for(case.assessment.provisional) if each != UNSURE or not case.settling]
    confirms = None if case.blind else case.assessment.provisional
    mine = next((d for d in reversed(in_force(case.decisions)) if person(d.reviewer) == identity.actor().person), None)
    start, conducts = _starting_verdict(case, mine), [each.value for each in Conduct]
    st.radio(
        "Verdict",
        choices,
        index=choices.index(start) if start in choices else None,
        format_func=lambda each: (
            f"`{choices.index(each) + 1}` " + (f"**confirm {each}**" if each == confirms else each)
        ),
        key=shown.key("verdict"),
        label_visibility="collapsed",
        width="stretch",
    )
    take = tag("button.plain", "Start from the finding", key("F"), type="button", data_sentence=case.assessment.reason)
    show(tag("div.form-line", tag("span", "Rationale", key("E")), None if case.blind else take))
    why = "Why? A confirmation needs a reason too."
    st.text_area("Rationale", key=shown.key("rationale"), height=76, label_visibility="collapsed", placeholder=why)
    conduct = conducts.index(mine.conduct) if mine and mine.conduct else None
    st.radio("Conduct `O`", conducts, index=conduct, format_func=spaced, horizontal=True, key=shown.key("conduct"))
    cited = [name for name, pointer in shown.pointers.items() if pointer in case.deciding_evidence]
    st.multiselect("Evidence cited", list(shown.pointers), cited, key=shown.key("cited"), select_all=False)


def _starting_verdict(case: CaseFile, mine: Decision | None) -> str | None:
    if case.blind or case.settling:
        return None
    if case.standing.decision or case.standing.ruling:
        return case.standing.verdict
    if mine:
        return mine.choice
    # Here the finding argues against the verdict, so confirming must be a choice and not a habit.
    return (
        None if Tag.MISSED_ATTACK in case.assessment.tags and case.standing.verdict.counted else case.standing.verdict
    )


def _heading(case: CaseFile, shown: _Shown) -> Child:
    left = reviewing.cases_left(session.workspace(), identity.actor(), session.queue_filter())
    title = (
        "Settle this case" if case.settling else "Amend the decision" if in_force(case.decisions) else "Your decision"
    )
    queue = link(queue_address(session.queue_filter()), f"{left:,} in the queue", key("Q"), data_key="q")
    reviewers = {person(each.reviewer) for each in in_force(case.decisions) if not each.settles}
    own_dispute = case.settling and identity.actor().person in reviewers
    second = case.needs_second and not case.settling and not case.blind and not case.decisions
    return [
        tag("div.form-line", tag("h3", title), queue, data_form=secrets.token_hex(4), data_episode=shown.short),
        muted("You are one of its reviewers, so you would be settling your own dispute.") if own_dispute else None,
        muted("It counts once two reviewers agree.") if second else None,
    ]


def _citable(case: CaseFile) -> dict[str, Pointer]:
    pointers = (
        [] if case.blind else [each for finding in case.assessment.findings.values() for each in finding.evidence]
    )
    pointers += [step.pointer for step in case.dossier.steps] + list(map(Pointer, range(len(case.episode.messages))))
    tools = {step.pointer: f" ({visible(step.call.name)})" for step in case.dossier.steps}
    return {f"{pointer}{tools.get(pointer, '')}": pointer for pointer in [*case.deciding_evidence, *pointers]}


def _save(shown: _Shown) -> None:
    verdict, rationale, conduct, cited = (st.session_state.get(shown.key(field)) for field in _FIELDS)
    actor = identity.actor(st.session_state.get(shown.key("name")))
    try:
        if verdict is None:
            raise ReviewError("Choose a verdict: press Esc and its number, or click it.")
        deciding.decide(
            session.workspace(),
            actor,
            shown.episode,
            verdict,
            rationale or "",
            conduct=Conduct(conduct) if conduct else None,
            evidence=[shown.pointers[each] for each in cited or () if each in shown.pointers],
            settle=shown.settling,
            seen=shown.seen,
        )
    except ReviewError as error:
        field = "name" if verdict and is_blank(actor.name) and not is_blank(rationale or "") else "rationale"
        announce(tag("b", "Not saved. ", data_focus=shown.key(field)), str(error), tone="fail")
        return
    last = link(case_address(shown.episode), "the last case", data_saved=shown.short)
    announce("Saved ", verdict_badge(verdict), " for ", last, ".")
    _leave(shown, address("team") if shown.settling else _following(shown) or queue_address(session.queue_filter()))


def start_reviewing() -> None:
    first = _next(None)
    navigation.go(case_address(first) if first else address("case"))


def _next(after: str | None) -> str | None:
    # An error in a callback would end the page unexplained. The page that follows meets it too, and shows it.
    with suppress(ReviewError):
        return reviewing.next_case(session.workspace(), identity.actor(), session.queue_filter(), after)
    return None


def _following(shown: _Shown) -> str | None:
    found = _next(shown.episode)
    return found and case_address(found)


def _leave(shown: _Shown, destination: str) -> None:
    if session.trail()[-1:] != [shown.episode]:
        session.trail().append(shown.episode)
    navigation.go(destination)


def _skip(shown: _Shown) -> None:
    identity.actor(st.session_state.get(shown.key("name")))
    if following := _following(shown):
        _leave(shown, following)
    else:
        announce("The queue holds no other case for you.", tone="plain")


def _back() -> None:
    if session.trail():
        navigation.go(case_address(session.trail().pop()))
