"""Seeded pairs of schemas: a verdict of safe, and a proof of a break, are held to the validator."""

import json
from collections import Counter
from random import Random

import pytest

from random_schemas import NAMES, pair, schema, value
from wireproof_plugins.builtin.breaking.compatibility.channels import Channel, DirectedComparer, TextChannel
from wireproof_plugins.builtin.breaking.compatibility.copies import Copies
from wireproof_plugins.builtin.breaking.compatibility.counterexamples import Counterexample
from wireproof_plugins.builtin.breaking.compatibility.effects import Effects
from wireproof_plugins.builtin.breaking.compatibility.inclusion import NEW, OLD
from wireproof_plugins.lib.schema.model import Schemas, in_place, reachable_from
from wireproof_plugins.lib.schema.nodes import File
from wireproof_plugins.lib.schema.outline import Outlines
from wireproof_plugins.lib.schema.validation import Validators
from wireproof_plugins.lib.schema_diff.fingerprints import Side

PAIRS = 200
HIDDEN = {OLD: "readOnly", NEW: "writeOnly"}
DRAWN = [*(value(Random(seed), 2) for seed in range(500)), -1, 1, 2, 2**31, "a", "ab", "abc"]
VALUES = list({json.dumps(drawn): drawn for drawn in DRAWN}.values())


class Judged:
    def __init__(self, old, new, sender, *, as_text=False, dialects=("3.1", "3.1")):
        roots = [
            Schemas(dialect).at(File.in_memory(it).root)
            for dialect, it in zip(dialects, (old, new), strict=True)
        ]
        validators = Validators(HIDDEN[sender])
        documents = [root.schemas for root in roots]
        comparer = DirectedComparer(*map(Side, documents), Copies(*documents), validators)
        self.channel = (
            TextChannel(comparer, Outlines(validators), joins=True) if as_text else Channel(comparer)
        )
        effects = Effects(self.channel, sender, lambda is_text: effects)
        self.effects = effects.of(*roots)
        self.sent, self.expected = ((roots[sender],), (roots[1 - sender],))
        # An optional property that comes or goes is set aside, and so is one that is not sent this way.
        listed = [
            item
            for subschema in reachable_from(roots)
            for item in subschema.parts.get("properties", {}).items()
        ]
        self.aside = {
            name for name, it in listed if any(applied.node.get(HIDDEN[sender]) for applied in in_place([it]))
        }
        self.aside |= {
            effect.path[-1] for effect in self.effects if effect.difference.kind in ("added", "removed")
        }

    def breaks(self, instance):
        return self.channel.accepts(self.sent, instance) and not self.channel.receiver_accepts(
            self.expected, instance
        )

    def counterexamples(self, values):
        telling = filter(self.breaks, values)
        return [
            candidate
            for candidate in telling
            if not any(f'"{name}"' in json.dumps(candidate) for name in self.aside)
        ]


@pytest.mark.parametrize("sender", [OLD, NEW], ids=["requests", "responses"])
def test_safe_is_safe_and_a_proof_proves(sender):
    verdicts = Counter()
    for seed in range(PAIRS):
        judged = Judged(*pair(seed), sender)
        harms = [effect.harm for effect in judged.effects if effect.harm is not None]
        verdict = (
            "safe"
            if not harms
            else "breaks"
            if any(isinstance(it, Counterexample) for it in harms)
            else "open"
        )
        verdicts[verdict] += 1
        if verdict == "safe":
            assert judged.counterexamples(VALUES)[:1] == [], (seed, *pair(seed))
        for effect in judged.effects:
            is_whole = len(effect.path) == (effect.difference.kind == "required")
            if isinstance(harm := effect.harm, Counterexample) and is_whole:
                assert judged.breaks(harm.value), (seed, harm, *pair(seed))
    assert min(verdicts["safe"], verdicts["breaks"]) > PAIRS // 4 and verdicts["open"] < PAIRS // 8, verdicts


@pytest.mark.parametrize("sender", [OLD, NEW], ids=["parameters", "headers"])
def test_safe_is_safe_as_text(sender):
    scalars = [drawn for drawn in VALUES if isinstance(drawn, str | int | float)]
    for seed in range(PAIRS):
        random = Random(seed)
        old, new = schema(random, 0), schema(random, 0)
        judged = Judged(old, new, sender, as_text=True)
        if all(effect.harm is None for effect in judged.effects):
            assert judged.counterexamples(scalars) == [], (seed, old, new)


def test_a_schema_never_breaks_itself_even_in_another_order_or_version():
    for seed in range(PAIRS // 2):
        old = pair(seed)[0]
        reordered = json.loads(json.dumps(old | {"description": NAMES[0]}, sort_keys=True))
        versions = "3.1" if "$ref" in str(old) else "3.0", "3.1"  # 3.0 ignores what stands beside one
        for new, dialects in ((old, ("3.1", "3.1")), (reordered, ("3.1", "3.1")), (old, versions)):
            for sender in (OLD, NEW):
                effects = Judged(old, new, sender, dialects=dialects).effects
                assert not any(isinstance(effect.harm, Counterexample) for effect in effects), (seed, old)
                assert effects == [] or new is not old or dialects[0] == "3.0", (seed, old)
