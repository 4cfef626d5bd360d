"""The name of the test that made a call. It may spell parameters, whose values the test sends."""

import re
from functools import lru_cache

from wireproof_plugins.lib.base.vocabulary import Vocabulary

OUTSIDE_ANY_TEST = "outside any test"
_IN_SOURCE_CODE = re.compile(
    rf"""[^\[:@]+ \.py (::\w+)*                         # a module, class or function, as pytest names it
    | fixture\ \w+ (\ of\ [^\[:@]+ (::\w+)*)?
    | {re.escape(OUTSIDE_ANY_TEST)}""",
    re.VERBOSE,
)
_GENERATED_METHOD = re.compile(r"(.+::\w+::\w+?_\d{1,2}_)(\w+)")
"""ddt and parameterized end a method's name with the number of its case, and then its values."""
_CASE_NUMBER = re.compile(r"#\d+")


def is_printable_case(case: str, vocabulary: Vocabulary) -> bool:
    """Of what stands in the brackets of `test_login[expired]`. As in a name, two digits may print."""
    return (case.isdecimal() and len(case) <= 2) or vocabulary.knows(case.replace("/", "-"))


@lru_cache(256)
def printable_test(name: str, vocabulary: Vocabulary) -> str:
    """Names from source code print as they are. All else prints only if it is made of known words."""
    test, has_case, case = name.removesuffix("]").partition("[")
    if not (_IN_SOURCE_CODE.fullmatch(test) or vocabulary.knows(re.sub("[ /]", "-", test))):
        return ""
    if (generated := _GENERATED_METHOD.fullmatch(test)) and not vocabulary.knows(generated[2]):
        return f"{generated[1]}*"
    if not has_case:
        return test
    is_printable = _CASE_NUMBER.fullmatch(case) or is_printable_case(case, vocabulary)
    return f"{test}[{case if is_printable else '*'}]"
