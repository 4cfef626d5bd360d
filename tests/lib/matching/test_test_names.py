from random import Random

from wireproof_plugins.lib.matching import notes


def test_calls_in_any_order_find_their_test_in_little_memory():
    random, names = Random(0), notes.TestNames()
    tested = [position for position in range(20_000) if position % 1_000]
    for start in range(0, len(tested), 100):
        for position in random.sample(batch := tested[start : start + 100], len(batch)):
            names.add(position, f"test_{position // 700}")
    expected = [f"test_{position // 700}" if position % 1_000 else "" for position in range(20_000)]
    assert list(map(names.finder(), range(20_000))) == expected
    assert len(names._spans) < 200
