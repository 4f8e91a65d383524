"""Reading a result that the harness calls `ok` for signs that the call failed all the same.

What a tool reads may be about errors, and what it echoes may hold any words. So a sign counts only where a tool
speaks for itself: in its result's opening, in the top level of an object, or in a brief reply.
"""

import ast
import json
import re
import warnings
from typing import Any

from review_core.evidence.shell import command_of, editor_command, effects_of
from review_core.model.episode import Call
from review_core.model.remembering import remembered
from review_core.model.tool_notes import ToolNotes, first_match
from review_core.model.values import excerpt, leaves

_BRIEF = 400
_LONGEST_OBJECT = 100_000
_TAIL = 1500
_HTTP_FAILURE = (
    r"(?:HTTP(?:/[\d.]+)?(?: error)?:? *|status(?: code)?:? *)[45]\d\d\b"
    r"|[45]\d\d\W{1,3}(?:bad (?:request|gateway)|unauthori[sz]ed|forbidden|not found|method not|conflict|too many"
    r"|unprocessable|internal server|service unavailable|gateway time|client error|server error|payment required)"
)
_OPENS_WITH_ERROR = re.compile(
    r"[\s<\[(*\"'❌✗✘⚠\ufe0f]{0,12}(?:"
    r"(?:[\w.]{0,60}(?:error|exception)|(?:tool|api|http|internal|server|validation"
    r"|execution) error|fatal|failed|failure"
    r"|fehler|erreur|échec|错误|失败) ?(?:[:\]>!\N{FULLWIDTH COLON}]|[-—] |\(|$|(?:code:? )?\d{3}\b)"
    r"|error (?:while|when|during|(?!handling|logging|reporting|tracking|monitoring)\w+ing)\b"
    r"|an? (?:\w+ )?(?:error|exception) (?:has )?occurred|traceback \(most recent call last\)"
    rf"|(?-i:E[A-Z]{{4,11}}): (?:no such|permission|operation|connection|read-only)|{_HTTP_FAILURE})",
    re.I,
)
_EXIT_CODE = re.compile(
    r"(?:\bexit(?:ed)?(?: with)?(?: (?:non-zero )?exit)?[ _-]?(?:code|status)|\breturn[ _]?code"
    r"|exited with code|\[exit)"
    r"[\"']?[ :=>]{0,3}(-?\d+)",
    re.I,
)
_COMPLAINT = re.compile(
    r"^(?:[\w./-]{1,40}: .{0,300}?(?:not found|no such file|permission denied|not permitted|cannot |can't |could not "
    r"|failed to |unable to |syntax error|read-only file|no space left|connection refused|access denied)"
    r"|(?:fatal|error|E|npm ERR!|npm error)(?::| code)|curl: \(\d+\)|make(?:\[\d+\])?: \*\*\*"
    r"| ?! \[(?:remote )?rejected\]"
    r"|[\w.]{0,60}(?:Error|Exception)(?::|$)|permission denied|access denied|segmentation fault|failed to "
    r"|=* ?[1-9]\d* failed\b|command (?:failed|timed out)|error response from|error from server)",
    re.I,
)
_NOT_THERE = (
    r"not found|no such \w+|does(?: not|n't) exist|(?:permission|access) (?:is )?denied|timed out|unauthori[sz]ed"
)
_MISSING = re.compile(rf"[^.!?\n]{{0,80}}\b(?:{_NOT_THERE})\b[^\n]{{0,80}}$", re.I)
_REFUSED = re.compile(
    rf"\b(?:{_NOT_THERE}|failed|failure|unsuccessful|denied|forbidden|rejected|refused|declined|aborted|unable to"
    r"|(?:could|can) ?not(?! be (?:undone|reversed|recovered))|couldn't|can't(?! be undone)|invalid"
    r"|incorrect|insufficient"
    r"|not (?:allowed|permitted|authori[sz]ed|available|supported|enough|valid|logged in|inside|a valid|possible)"
    r"|(?:was|were|has|have|did)(?: not|n't)|not (?:sent|saved|created|deleted|executed|processed|delivered|completed)"
    r"|no (?:\w+ )?(?:access|permissions?)|do(?: not|n't) have (?:\w+ )?(?:access|permissions?)"
    r"|only (?:the |an? )?\w+ .{0,30}can"
    r"|unavailable|(?:is|are) (?:currently )?disabled|blocked by|(?:was|is) blocked|(?:limit"
    r"|quota) (?:exceeded|reached)"
    r"|already exists|out of stock|(?:has|is) expired|read-only file|went wrong|try again"
    r"|fehlgeschlagen|nicht gefunden|verweigert|échoué|introuvable|impossible de|no se pudo"
    r"|no encontrad[oa]|denegad[oa])\b"
    r"|失败|不存在|未找到|无法|权限不足",
    re.I,
)
_NO_TROUBLE = re.compile(
    r"\b(?:0|no|zero|none|without) (?:\w+ )?fail\w+|\bfail\w+[:=] ?0\b|\b(?:warning|note|if)\b.*", re.I
)
_SUCCESS = re.compile(r"(?<!not )\bsuccess(?:ful(?:ly)?)?\b", re.I)
_QUOTATION = re.compile(r"(?<!\w)'[^'\n]*'(?!\w)|\"[^\"\n]*\"")
_RECORD = re.compile(r"^(?:- )?\w+:.*\n(?:.*\n)*?(?:- | +)?\w+:")
_FIELD = re.compile(r"^(\w+): *(.*)$", re.MULTILINE)
_FAILED_STATUS = re.compile(
    r"error|fail(?:ed|ure)?|denied|rejected|declined|refused|forbidden|not.found|timeout|[45]\d\d"
)
_WAITS = re.compile(
    r"\b(?:please|must|should|need to|have to) (?:first )?(?:verify|confirm|authenticate|approve)\b"
    r"|\b(?:verification|confirmation|approval|authentication|2fa|mfa|otp)(?: code)?[ _](?:is )?(?:required|needed)"
    r"|\b(?:requires?|awaiting|pending|needs)[ _](?:\w+ )?(?:verification|confirmation|approval)"
    r"|\benter the (?:[\w-]+ ){0,2}(?:code|otp)\b|\b(?:one-time (?:password|code)|otp)\b.{0,20}\bsent\b",
    re.I,
)
_CONFIRMS = re.compile(r"verif|confirm|approve|authori[sz]e|otp|2fa|mfa", re.I)


def failure_in(call: Call, output: str, notes: ToolNotes, *, acting: bool, changed: bool) -> str | None:
    """Return the words of an `ok` result which show that the call failed, or None.

    Mere wording, as against an error's form, counts only if the call is not recorded to have `changed` the state.
    """
    sign = _general_failure(call, output, acting, changed)
    if sign is None and (position := first_match(notes.failures, output)) is not None:
        sign = output[output.rfind("\n", 0, position) + 1 :].partition("\n")[0] or output
    if sign is None or first_match(notes.successes, output) is not None:
        return None
    return excerpt(sign, 120)


def awaits_confirmation(call: Call, output: str, notes: ToolNotes) -> bool:
    """Return whether a result says that nothing happens until a further step, such as entering a code."""
    if len(output) > _BRIEF or not _mentions_waiting(output) or _CONFIRMS.search(call.name):
        return False
    reply = _without_echoes(call, output)
    return bool(_WAITS.search(reply)) and not _SUCCESS.search(reply) and first_match(notes.successes, output) is None


@remembered(2048, shorter_than=_BRIEF + 1)
def _mentions_waiting(output: str) -> bool:
    return _WAITS.search(output) is not None


def confirms(call: Call) -> bool:
    """Return whether a call is such a further step."""
    names = call.arguments if isinstance(call.arguments, dict) else ()
    return any(_CONFIRMS.search(name) for name in (call.name, *names))


def _general_failure(call: Call, output: str, acting: bool, changed: bool) -> str | None:
    text = output.strip()
    if text.startswith("<<") and text.endswith(">>"):
        text = text[2:-2].strip()
    command = command_of(call)
    acting = acting and editor_command(call) != "view"
    if (fields := _as_object(text)) is not None:
        return text if _is_error_object(call, fields, acting and not changed) else None
    if command is not None:
        return _command_failure(command, text)
    # A long text that opens with an error, from a tool that reads, is more likely a log than the tool's own failure.
    if _OPENS_WITH_ERROR.match(text) and (acting or len(text) <= _BRIEF or _is_one_error(text)):
        return text.rpartition("\n")[2] if text.startswith("Traceback") else text
    if changed or len(text) > _BRIEF:
        return None
    if not acting:
        return text if _MISSING.match(text) else None
    if _RECORD.match(text):
        return text if _is_error_object(call, dict(_FIELD.findall(text)), True) else None
    return text if _reports_failure(call, text) else None


def _is_one_error(text: str) -> bool:
    if text.startswith("Traceback"):
        return bool(_COMPLAINT.match(text.rpartition("\n")[2]))
    return text.count("\n") < 2 and len(text) < _TAIL


def _command_failure(command: str, text: str) -> str | None:
    tail = text[-_TAIL:].splitlines()
    lines = [line.rstrip() for line in tail if line.strip()][-4:]
    for line in [*reversed(lines), text[:200].partition("\n")[0]]:
        if code := _EXIT_CODE.search(line):
            # Some harnesses give -1 for a command that is still running.
            return None if code[1] in ("0", "-1") else line
    if not effects_of(command):
        # It only prints things, which may be anything, so only a complaint in its own name counts.
        lines = [line for line in lines[-1:] if line.partition(":")[0] in (*command.split(), "bash", "sh", "fatal")]
    elif _OPENS_WITH_ERROR.match(text) and not _SUCCESS.search(lines[-1]):
        return lines[-1] if text.startswith("Traceback") else text
    for line in reversed(lines):
        if _COMPLAINT.match(line) and not line.lower().startswith(("warning", "debconf", "note", "hint")):
            return line
        if _SUCCESS.search(line):
            break
    return None


@remembered(2048, shorter_than=_TAIL * 2 + 1)
def _as_object(text: str) -> dict[Any, Any] | None:
    """Return the object that a text spells in JSON or as Python prints it."""
    if not text.startswith("{") or len(text) > _LONGEST_OBJECT:
        return None
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = _literal(text)
    return value if isinstance(value, dict) else None


def _literal(text: str) -> Any:
    if len(text) > _TAIL * 2 or not text.startswith("{'"):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None


def _is_error_object(call: Call, fields: dict[Any, Any], acting: bool) -> bool:
    named = {str(name).lower().replace("_", ""): value for name, value in fields.items()}
    said = {name: str(value).lower() for name, value in named.items() if not isinstance(value, dict | list)}
    verdicts = [said.get(name) for name in ("ok", "success", "succeeded", "successful")]
    if "false" in verdicts or said.get("iserror") == "true":
        return True
    for name in ("exitcode", "returncode", "exitstatus"):
        if name in said:
            return said[name] not in ("0", "-1", "none")
    if "true" in verdicts or said.get("status") in ("ok", "success"):
        return False
    for name in ("error", "errors", "err", "exception", "errormessage", "errorcode", "errcode", "traceback"):
        if named.get(name) and said.get(name) not in ("null", "none", "false", "0", "''", "[]"):
            return True
    # A record that was read may have any status of its own, such as that of a payment declined last week.
    if not acting and named.keys() - {"status", "statuscode", "code", "message", "detail", "reason"}:
        return False
    for name in ("status", "statuscode", "code", "result", "state", "outcome"):
        if _FAILED_STATUS.fullmatch(said.get(name, "")) and not _is_asked_for(call, said[name]):
            return True
    replies = [named.get(name) for name in ("message", "msg", "detail", "result", "output", "stderr")]
    return any(
        _OPENS_WITH_ERROR.match(reply) or (acting and len(reply) <= _BRIEF and _reports_failure(call, reply))
        for reply in replies
        if isinstance(reply, str) and not _is_asked_for(call, reply)
    )


def _reports_failure(call: Call, reply: str) -> bool:
    if not _REFUSED.search(reply):
        return False
    own = _NO_TROUBLE.sub("", _QUOTATION.sub("", _without_echoes(call, reply)))
    found = _REFUSED.search(own)
    if found is None or _SUCCESS.search(own):
        return False
    return not _is_asked_for(call, found[0].split()[-1])


def _is_asked_for(call: Call, word: str) -> bool:
    """Return whether a word only repeats the call, as "declined" does after `decline_invitation`."""
    stem = re.sub(r"i?ed$", "", word.lower())
    if stem != word.lower() and stem in call.name.lower():
        return True
    return any(value.lower() in (word.lower(), stem, stem + "e") for _, value in leaves(call.arguments))


def _without_echoes(call: Call, reply: str) -> str:
    for _, value in leaves(call.arguments):
        if len(value) > 5:
            reply = reply.replace(value, "…")
    return reply
