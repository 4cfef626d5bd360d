import pytest

from wireproof_plugins.api import parse_content_type, split_list
from wireproof_plugins.lib.http.exchange import media_type_of


@pytest.mark.parametrize(
    ("rest", "parameters"),
    [
        ("", {}),
        (" ;", {}),
        ("; Charset = UTF-8", {"charset": "UTF-8"}),
        ('; profile="a;charset=latin-1"', {"profile": "a;charset=latin-1"}),
        (r';a="x\";y";b=""', {"a": 'x";y', "b": ""}),
        ('; a="never closed', {"a": "never closed"}),
        ("; a=1; a=2", {"a": "2"}),
    ],
)
def test_the_parameters_of_a_content_type(rest, parameters):
    assert parse_content_type(f"Application/JSON{rest}") == ("application/json", parameters)


def test_a_repeated_content_type_shows_whole_and_matches_by_its_first():
    repeated = "text/plain , text/html; charset=utf-8"
    assert parse_content_type(repeated).media_type == "text/plain , text/html"
    assert media_type_of(repeated) == "text/plain"


def test_a_list_has_no_empty_members_and_keeps_quoted_commas():
    assert split_list(' a,,\tb="c, d" , ') == ["a", 'b="c, d"']
