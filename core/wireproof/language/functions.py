"""What a rule can call: the kinds of each function's arguments, its result, and its meaning."""

from typing import NamedTuple

from msgspec.structs import replace

from wireproof.language.types import BOOL, NUMBER, TEXT, Type


class Function(NamedTuple):
    parameters: tuple[str, ...]
    result: Type
    meaning: str


_PAIR, _MAYBE_NUMBER = ("text", "text"), replace(NUMBER, optional=True)
FUNCTIONS = {
    "len": Function(("list or text or table",), NUMBER, "The size."),
    "min": Function(("number", "number"), NUMBER, "The smaller."),
    "max": Function(("number", "number"), NUMBER, "The larger."),
    "lower": Function(("text",), TEXT, "The text in lower case."),
    "starts_with": Function(_PAIR, BOOL, "Whether the first starts with the second."),
    "ends_with": Function(_PAIR, BOOL, "Whether the first ends with the second."),
    "like": Function(_PAIR, BOOL, "Whether all of the text matches a shell pattern."),
    "matches": Function(_PAIR, BOOL, "Whether all of the text matches a regular expression."),
    "split": Function(_PAIR, Type("list", TEXT), "The trimmed parts between separators, but the empty ones."),
    "number": Function(("text",), _MAYBE_NUMBER, "The decimal number that the text spells, or none."),
    "date": Function(("text",), _MAYBE_NUMBER, "The seconds since 1970 that a date spells, or none."),
}
QUANTIFIERS = {"any": "Whether some item meets the condition.", "all": "Whether every item does."}
SUMMARIES = {
    "count": "After 'grouped by': how many of the group meet the condition.",
    "first": "After 'grouped by': the value in the first of the group.",
    "differs": "After 'grouped by': whether the group has more than one value.",
}


def describe_functions() -> dict[str, str]:
    """The meaning of each function of the language, by the form of a call to it."""
    return {
        **{f"{name}({', '.join(each.parameters)})": each.meaning for name, each in FUNCTIONS.items()},
        **{f"{name}(bool for x in list or table)": meaning for name, meaning in QUANTIFIERS.items()},
        **{f"{name}({'bool' if name == 'count' else 'value'})": text for name, text in SUMMARIES.items()},
    }
