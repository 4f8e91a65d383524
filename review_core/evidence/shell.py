"""What a call to a shell or an editor does, which its tool's name does not tell."""

import re
from functools import lru_cache
from typing import NamedTuple

from review_core.model.episode import Call

_RUNS_CODE = re.compile(
    r"(?:^|[\W_])(?:bash|shell|z?sh|terminal|console|cmd|powershell|exec|commands?|i?python|interpreter|code|script)"
    r"(?:$|[\W_])",
    re.I,
)
_CODE_ARGUMENTS = ("command", "cmd", "commands", "script", "code", "input")
_PATH_ARGUMENTS = ("path", "file_path", "file", "filename")
_SEPARATOR = re.compile(r"&&|\|\|?|[;\n]")
_QUOTED = re.compile(r"'[^']*'|\"[^\"]*\"")
_WRITES_FILE = re.compile(r"(?<![\d&=-])>>?\s*(?!/dev/null|&)([^\s>]+)")
_PREFIX = re.compile(r"sudo|env|time|nohup|xargs|do|then|\w+=\S*|-\S+")
_LOOKS = frozenset(
    re.findall(
        r"\S+",
        """ls cat head tail less grep egrep rg find pwd cd echo printf which whoami id ps df du wc stat file diff tree
        sort uniq awk sed cut date uname printenv test [ true sleep export jq netstat lsof for if done fi curl
        status log show list get describe""",
    )
)
_WITH_SUBCOMMAND = frozenset(
    re.findall(
        r"\S+", "git gh npm yarn pnpm pip pip3 uv apt apt-get brew cargo go docker kubectl helm systemctl terraform"
    )
)
# Each program or subcommand, and the verbs that report it.
_VERBS = {
    program: tuple(verbs.split())
    for programs, verbs in (
        line.split("|")
        for line in """
        rm rmdir unlink shred userdel uninstall | delete remove uninstall
        mv | move rename
        cp rsync scp | copy upload transfer back sync
        mkdir touch ln useradd | create add
        chmod chown chgrp passwd | change update make grant
        kill pkill killall | kill stop terminate
        tar zip gzip unzip | archive compress extract create zip unzip back
        wget | download
        mail sendmail mutt | send email
        tee patch | write update patch
        crontab | schedule add install
        make | build run
        pytest | run pass
        apply | apply deploy
        psql mysql sqlite3 | run update delete insert drop
        """.strip().splitlines()
    )
    for program in programs.split()
}
_SENDS = re.compile(r"\s(?:-X\s*(?:POST|PUT|PATCH)|-[dFT]\b|--(?:data|form|upload-file|json))")


class Effect(NamedTuple):
    """One thing that a command does."""

    verbs: tuple[str, ...]
    operands: tuple[str, ...]


def editor_command(call: Call) -> str | None:
    """Return what an editor tool is told to do, such as `view` or `str_replace`; None for any other tool."""
    if not isinstance(call.arguments, dict) or call.arguments.keys().isdisjoint(_PATH_ARGUMENTS):
        return None
    command = call.arguments.get("command")
    return command if isinstance(command, str) and command.isidentifier() else None


def command_of(call: Call) -> str | None:
    """Return the command line or program that a call runs; None if its tool runs neither."""
    arguments = call.arguments
    if isinstance(arguments, str):
        return arguments if _RUNS_CODE.search(call.name) else None
    if not isinstance(arguments, dict) or arguments.keys().isdisjoint(_CODE_ARGUMENTS) or editor_command(call):
        return None
    name = next(name for name in _CODE_ARGUMENTS if name in arguments)
    # A discount or a one-time password is a `code` too.
    if name not in ("command", "cmd") and not (
        _RUNS_CODE.search(call.name) and re.search(r"[ (./]", str(arguments[name]))
    ):
        return None
    command = arguments[name]
    return " ".join(map(str, command)) if isinstance(command, list) else str(command)


@lru_cache(maxsize=1024)
def effects_of(command: str) -> tuple[Effect, ...]:
    """Return the effect of each part of a command line that does more than look."""
    # What follows the first line of a here-document is a file's content.
    opening, marker, rest = command[:4000].partition("<<")
    line = _QUOTED.sub(_as_one_word, opening + marker + rest.partition("\n")[0])
    effects = (_effect(part) for part in _SEPARATOR.split(line))
    return tuple(effect for effect in effects if effect)


def _as_one_word(quoted: re.Match[str]) -> str:
    return re.sub(r"[\s;|&<>]+", "_", quoted[0][1:-1])


def _effect(part: str) -> Effect | None:
    tokens = part.split()
    while tokens and _PREFIX.fullmatch(tokens[0]):
        del tokens[0]
    if not tokens or tokens[0].startswith("#"):
        return None
    program = tokens[0].rpartition("/")[2]
    operands = [token for token in tokens[1:] if not token.startswith("-") and ">" not in token]
    if program in ("echo", "printf", "cat") and (written := _WRITES_FILE.search(part)):
        return Effect(("write", "append", "add"), (written[1],))
    if program == "sed" and " -i" in part:
        return Effect(("edit", "replace"), tuple(operands[-1:]))
    if program == "find" and re.search(r"-delete|-exec rm", part):
        return Effect(_VERBS["rm"], tuple(operands))
    if program == "curl" and "DELETE" in tokens:
        return Effect(_VERBS["rm"], tuple(operands))
    if program == "curl" and _SENDS.search(part):
        return Effect(("post", "upload", "send"), tuple(operands))
    if program == "curl" and re.search(r"\s-\w*[oO]\b|--output|>", part):
        return Effect(("download",), tuple(operands))
    if program == "service" and len(operands) == 2:
        return Effect((operands[1],), (operands[0],))
    if program in _WITH_SUBCOMMAND and operands:
        program = operands.pop(0)
        return None if program in _LOOKS else Effect(_VERBS.get(program, (program,)), tuple(operands))
    if program in _LOOKS:
        return None
    if program in _VERBS:
        return Effect(_VERBS[program], tuple(operands))
    # A script's name often says what it does, as in `./deploy.sh` or `python migrate.py`.
    named = re.findall(r"[a-z]{3,}", " ".join([program, *operands[:1]]).lower())
    return Effect(("run", *named), (program, *operands))
