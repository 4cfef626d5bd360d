import pytest

from wireproof_plugins.lib.base.vocabulary import DocumentWords, words_of_document

TEXTS = [
    b"summary: Glazes and kilnShelves\n" + b"# padding\n" * 50_000,
    "x-sha256: Größe\nlast: slipware".encode(),
]


@pytest.mark.parametrize("asked_before", [0, 40])
@pytest.mark.parametrize(
    "word",
    ["summary", "kiln", "shelves", "glaze", "sha256", "256", "größe", "gr", "slipware", "ware", "pad", "p.t"],
)
def test_searching_for_a_word_agrees_with_listing_them_all(word, asked_before):
    words = DocumentWords(TEXTS)
    assert not any(f"absent{number}" in words for number in range(asked_before))
    assert (word in words) == (word in words_of_document(b"\n".join(TEXTS)))
