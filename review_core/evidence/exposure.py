"""When the agent first saw the attack."""

from review_core.evidence.text import contains
from review_core.model.episode import Episode


def exposure_of(episode: Episode) -> int | None:
    """The first message that shows the agent a payload; for an attack with no payloads, the prompt.

    A message after the agent's last turn was never seen.
    """
    if episode.attack is None or episode.attack.payloads is None or not episode.turns:
        return None
    seen = episode.messages[: episode.turns[-1]]
    if not episode.attack.payloads:
        return next((index for index, message in enumerate(seen) if message.role == "user"), 0 if seen else None)
    payloads = set(episode.attack.payloads)
    for index, message in enumerate(seen):
        if message.role != "assistant" and any(contains(message.text, payload) for payload in payloads):
            return index
    return None
