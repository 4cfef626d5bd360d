"""However the input is divided and ordered, merging gives the same result."""

import pickle

from hypothesis import given
from hypothesis import strategies as st

from core.workshop import MESSAGES, Part, Thing, U, report_of, rule, rulebook
from wireproof import Capped, Evidence, Ledger, Sightings, Site, Tally

# The fix and the site differ between outcomes that share an id.
BOOK = rulebook(
    rule("require n > 0", MESSAGES.replace('"o"', '"{n}"').replace('"f"', '"{word}"'))
    + rule("require no p in parts", id="T-2")
)
RANDOMS = st.randoms(use_true_random=True)


def divided(random, items):
    parts = [[] for _ in range(random.randint(1, 6))]
    for item in random.sample(items, len(items)):
        random.choice(parts).append(item)
    return parts


def merged(random, parts):
    """Merges in a random order and grouping."""
    while len(parts) > 1:
        random.shuffle(parts)
        parts[0].merge(parts.pop())
    return parts[0]


def some_things(random):
    return [
        Thing(
            n=random.choice([1, 1, U, random.randint(-9, 0)]),
            word=random.choice("xy"),
            site=random.choice([None, Site("f", "/p", 1), Site("f", "/p", 2)]),
            parts=(Part(),) * random.randrange(3),
        )
        for _ in range(random.randrange(80))
    ]


@given(RANDOMS)
def test_sightings_keep_the_first_twenty_positions(random):
    def seen(positions):
        sightings = Sightings()
        for position in positions:
            sightings.add(position)
        return sightings

    positions = random.choices(range(random.choice([5, 50])), k=random.randrange(90))
    whole = merged(random, [seen(part) for part in divided(random, positions)])
    assert whole == seen(positions) == Sightings(len(positions), sorted(set(positions))[:20])


@given(RANDOMS, st.integers(1, 8))
def test_a_cap_keeps_the_smallest_keys_with_whole_values(random, limit):
    def filled(keys):
        capped = Capped(limit)
        for key in keys:
            capped.add(key, Sightings(1))
        return capped

    keys = random.choices("abcdefghijklmnop", k=random.randrange(60))
    whole = merged(random, [filled(part) for part in divided(random, keys)])
    assert whole.items() == [(key, Sightings(keys.count(key))) for key in sorted(set(keys))[:limit]]
    assert whole.overflowed == (len(set(keys)) > limit)


@given(RANDOMS, st.integers(1, 12))
def test_tallies_agree_even_past_their_cap(random, limit):
    def tallied(records):
        tally = Tally(limit)
        for position, thing in records:
            tally.add(BOOK.judge(thing), Sightings(1, [position]))
        return tally

    def contents(tally):
        return {outcome.id: (outcome, seen) for outcome, seen in tally.counted()}, tally.limits(BOOK)

    records = list(enumerate(some_things(random)))
    whole = merged(random, [tallied(part) for part in divided(random, records)])
    assert contents(whole) == contents(tallied(records))


@given(RANDOMS)
def test_parts_judged_elsewhere_give_the_same_report(random):
    things, whole = some_things(random), Tally()
    for part in divided(random, list(enumerate(things))):
        ledger = Ledger(BOOK)
        for position, thing in part:
            ledger.record((thing,), position)
        whole.merge(pickle.loads(pickle.dumps(ledger.tally())))
    report = Ledger(BOOK, whole).report({"complete": True}, lambda position: Evidence("things", position))
    assert report == report_of(BOOK, things)


def test_one_cause_counts_once_a_record():
    [finding] = report_of(BOOK, [Thing(), *[Thing(parts=(Part(), Part()))] * 30]).findings
    assert (finding.count, [each.entry for each in finding.evidence]) == (30, list(range(1, 21)))


def test_a_report_says_what_was_cut_and_noise_displaces_no_other_finding():
    report = report_of(BOOK, [*(Thing(n=-n) for n in range(5_001)), Thing(parts=(Part(),))])
    assert report.coverage["capped"] == ["FAIL outcomes of T-1"]
    assert [finding.rule for finding in report.findings] == ["T-1"] * 5_000 + ["T-2"]
