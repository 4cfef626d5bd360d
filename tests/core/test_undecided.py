"""`undecided when`, ids that outlive wording, and the facts that a finding keeps."""

import pytest

from core.workshop import MESSAGES, Part, Thing, U, report_of, rule, rulebook
from wireproof import Report, RuleError, Site, Unknown

DOUBTFUL = rule(
    "when a", 'undecided when n > 5: "{n} is too many"', 'undecided when b: "b is set"', "require m > 0"
)


def only(text, **facts):
    [outcome] = rulebook(text).judge(Thing(**facts))
    return outcome


@pytest.mark.parametrize(
    ("facts", "outcomes"),
    [
        ({"b": False}, [("PASS", None)]),
        ({"b": False, "m": 0}, [("FAIL", None)]),
        ({"m": 0}, [("INDETERMINATE", "b is set")]),
        ({"n": 6}, [("INDETERMINATE", "6 is too many")]),
        ({"n": U, "b": False}, [("INDETERMINATE", U.reason)]),
        ({"n": 6, "a": False}, []),
    ],
)
def test_the_first_clause_that_holds_or_may_hold_leaves_a_rule_undecided(facts, outcomes):
    assert [(each.verdict, each.reason) for each in rulebook(DOUBTFUL).judge(Thing(**facts))] == outcomes


def test_a_let_in_doubt_is_unknown_like_any_fact():
    text = 'let big on thing = n > 0\n  undecided when b: "b is set"\n' + rule("require big or a")
    assert only(text).verdict == "PASS"
    assert only(text, a=False).reason == "b is set"
    assert only(text, a=False, b=False, n=0).verdict == "FAIL"


def test_the_id_of_a_doubt_follows_its_values_and_not_its_words():
    assert only(DOUBTFUL, n=6).id == only(DOUBTFUL.replace("is too many", "is a lot"), n=6).id
    assert len({only(DOUBTFUL, n=n).id for n in (1, 6, 7)}) == 3


def test_a_reworded_doubt_can_keep_the_id_that_it_had():
    plain = rule("require a")
    before = only(plain, a=Unknown("7 were lost")).id
    assert only(plain, a=Unknown("some are missing", cause="7 were lost")).id == before
    assert only(rule('undecided when b: "gone" by n, " were lost"', "require a"), n=7).id == before


def test_about_by_keeps_words_out_of_the_id():
    text = rule("""about "{'argument' if a else 'field'} {word}" by word""", "require b")
    assert only(text).id == only(text, a=False).id != only(text, word="other").id


@pytest.mark.parametrize(
    "clause", ['undecided when a: "{secret}"', 'undecided when a: "x" by secret', 'about "x" by secret']
)
def test_no_raw_value_reaches_a_reason_or_an_id(clause):
    with pytest.raises(RuleError, match="raw field"):
        rulebook(rule(clause, "require a"))


def test_the_new_words_are_still_free_as_names():
    text = "let undecided on thing = a\nlet by on thing = b\n" + rule("require by and\n  undecided")
    assert only(text).verdict == "PASS"


def test_a_finding_keeps_the_printable_facts_that_its_rule_reads():
    text = "let odd on thing = n == 1.0 and secret != ''\n" + rule(
        "when odd or b or len(words) > len(table)", "require no p in parts if p.size == 0"
    )
    found = only(text, n=1.0, b=U, words=("x",), parts=(Part("empty", 0),))
    assert rulebook(text).rules["T-1"].reads == {"n", "secret", "b", "words", "table", "parts"}
    assert repr(found.facts) == repr({"n": 1, "words": ["x"], "p": {"label": "empty", "size": 0}})
    assert found in {found}


def test_a_doubt_keeps_the_facts_that_say_what_it_is_about():
    text = rule('about "number {n}"', "require b and len(words) > 0")
    assert only(text, n=1, b=U, words=("x",)).facts == {"n": 1}
    assert rulebook(text).rules["T-1"].reads == {"n", "b", "words"}


def test_an_item_of_a_raw_list_is_not_kept():
    assert only(rule("require no p in sealed"), sealed=(Part(),)).facts == {}


def test_findings_that_share_an_id_keep_the_same_facts_in_any_order():
    book, things = rulebook(rule("require n > 5", MESSAGES)), [Thing(n=2), Thing(n=1)]
    assert [report_of(book, each).findings[0].facts for each in (things, things[::-1])] == [{"n": 1}] * 2


def test_a_stored_report_that_names_its_caps_only_in_words_is_migrated():
    capped = ["origins", "FAIL outcomes of RQ-005"]
    assert Report.from_json({"coverage": {"complete": True, "capped": capped}}).cut == {("RQ-005", "FAIL")}


def test_a_let_or_a_loop_variable_hides_a_fact_so_that_new_facts_break_no_pack():
    text = "let word on thing = 7\n" + rule("require word == 7 and all(n == 3 for n in numbers) and n == 1")
    assert only(text, numbers=(3,)).verdict == "PASS"


def test_findings_share_a_cause_by_their_place_and_kind_and_not_by_operation():
    text = rule("require no p in parts", "cause p.label", "shared by p.size")
    here, there = Site("a/openapi.yaml", "/x"), Site("a/openapi.yaml", "/y")

    def cause(operation="GET /a", label="a", size=1, site=here):
        return only(text, operation=operation, parts=(Part(label, size, site=site),)).cause

    assert cause() == cause("GET /b", "b") == cause(site=Site("b/openapi.yaml", "/x"))
    assert len({cause(), cause(size=2), cause(site=there)}) == 3


def test_a_finding_knows_its_former_ids_and_no_report_shows_them():
    book = rulebook(rule("require a"))
    olds = [Thing(operation=name, a=False) for name in ("GET /a/1", "GET /a/2")]
    report = report_of(book, [Thing(operation="GET /a/*", a=False, formerly=old) for old in olds])
    assert report.findings[0].former_ids == tuple(sorted(book.judge(old)[0].id for old in olds))
    assert "former_ids" not in str(report.to_json())
