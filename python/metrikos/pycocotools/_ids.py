"""Ids, by the rules of `metrikos coco`: 7, 7.0 and "7" are one id."""

import re
from collections.abc import Iterable
from typing import Any

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]*")


def plain_id(given: Any) -> Any:
    """An int for any whole number, such as NumPy's, a tensor's or a float; text stays text."""
    value = given.item() if hasattr(given, "item") else given
    return int(value) if isinstance(value, float) and value.is_integer() else value


def identity(given: Any) -> Any:
    """What all spellings of an id share."""
    value = given if type(given) is int else plain_id(given)
    return int(value) if isinstance(value, str) and _WHOLE_NUMBER.fullmatch(value) else value


def distinct(ids: Iterable[Any]) -> list[Any]:
    """Each once, in its first spelling."""
    spellings: dict[Any, Any] = {}
    for one in ids:
        spellings.setdefault(identity(one), plain_id(one))
    return list(spellings.values())


def ascending(ids: Iterable[Any]) -> list[Any]:
    """As pycocotools sorts them. Where it cannot, numbers come before text."""
    given = list(ids)
    if set(map(type, given)) <= {int}:
        return sorted(set(given))
    listed = distinct(given)
    if all(isinstance(one, str) for one in listed):
        return sorted(listed)
    return sorted(listed, key=lambda one: (isinstance(identity(one), str), identity(one)))


def places_of(ids: Iterable[Any]) -> dict[Any, int]:
    """The place of each id, under both of its spellings."""
    return {
        spelling: place
        for place, one in enumerate(ids)
        for spelling in (identity(one), str(identity(one)))
    }
