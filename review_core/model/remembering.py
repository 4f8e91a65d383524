"""Working a thing out only once. The episodes of one task repeat most of each other's sentences and tool results."""

import sys
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import TYPE_CHECKING, Any, TypeVar, cast

__all__ = ["cached_property", "remembered"]

F = TypeVar("F", bound=Callable[..., Any])


def remembered(most: int, *, shorter_than: int) -> Callable[[F], F]:
    """Keep a function's latest results, where the text that it takes first is short enough to hold on to.

    Callers share a result, so none may change it.
    """

    def decorate(function: F) -> F:
        recent = lru_cache(maxsize=most)(function)

        @wraps(function)
        def call(text: str, *others: Any, **named: Any) -> Any:
            if len(text) < shorter_than:
                return recent(text, *others, **named)
            return function(text, *others, **named)

        return cast(F, call)

    return decorate


if TYPE_CHECKING or sys.version_info >= (3, 12):
    from functools import cached_property
else:

    class cached_property:
        """Python 3.11's own takes one lock for all instances, which is slow, and makes reviewers wait on each other."""

        def __init__(self, function: Callable[[Any], Any]) -> None:
            self._function = function
            self._name = function.__name__
            self.__doc__ = function.__doc__

        def __get__(self, instance: Any, owner: type | None = None) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self._name] = self._function(instance)
            return value
