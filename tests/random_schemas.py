"""Seeded schemas and values, drawn from so few names that they often meet."""

from copy import deepcopy
from random import Random

NAMES = ["a", "b", "c", "k9x7q", "z4z4"]
TYPES = ["string", "integer", "number", "boolean", "null", "array", "object"]


def value(random, depth):
    kind = random.randrange(4) if depth else 0
    if kind == 0:
        return random.choice(["", "word", "2026-01-01", 0, 7, 2.5, 3.0, True, False, None])
    if kind == 1:
        return [value(random, depth - 1) for _ in range(random.randrange(4))]
    return {name: value(random, depth - 1) for name in random.sample(NAMES, random.randrange(4))}


def schema(random, depth):
    def inner():
        return schema(random, depth - 1) if random.random() < 0.9 else random.random() < 0.5

    def several():
        return [inner() for _ in range(random.randint(1, 3))]

    def by_name():
        return {name: inner() for name in random.sample(NAMES, 2)}

    keywords = [
        ("type", lambda: random.choice(TYPES)),
        ("type", lambda: random.sample(TYPES, 4)),
        ("required", lambda: random.sample(NAMES, 1)),
        ("dependentRequired", lambda: {"a": random.sample(NAMES, 1)}),
        ("enum", lambda: [value(random, 1), value(random, 0)]),
        ("const", lambda: value(random, 0)),
        ("format", lambda: random.choice(["date", "int32"])),
        ("additionalProperties", lambda: False),
        *((name, lambda: True) for name in ("uniqueItems", "readOnly", "writeOnly", "x-nullable")),
        *((name, lambda: random.randrange(3)) for name in ("minimum", "maxLength", "minLength", "minItems")),
        *((name, lambda: random.randrange(3)) for name in ("maxItems", "minProperties", "maxProperties")),
    ]
    if depth:
        keywords += [("properties", by_name)] * 8 + [("dependentSchemas", by_name)]
        keywords += [("patternProperties", lambda: {"^[ak]": inner()})]
        keywords += [(name, several) for name in ("allOf", "anyOf", "anyOf", "oneOf", "oneOf", "prefixItems")]
        keywords += [(name, inner) for name in ("items", "items", "additionalProperties", "not", "contains")]
        keywords += [(name, inner) for name in ("if", "then", "else", "unevaluatedProperties")]
    return {name: make() for name, make in random.sample(keywords, random.randint(1, 3))}


def objects_in(part):
    if isinstance(part, dict):
        yield part
    inner = (
        {key: member for key, member in part.items() if key not in ("enum", "const")}
        if isinstance(part, dict)
        else part
    )
    for key, child in (
        inner.items() if isinstance(inner, dict) else enumerate(inner) if isinstance(inner, list) else ()
    ):
        is_map = key in ("properties", "patternProperties", "dependentSchemas")
        if key != "dependentRequired":
            yield from objects_in(list(child.values()) if is_map else child)


def pair(seed):
    """A schema, perhaps a recursive one, and the same with a keyword or two dropped, set or replaced."""
    random = Random(seed)
    old = schema(random, 2)
    if random.random() < 0.2:
        random.choice(list(objects_in(old))).setdefault("properties", {})["c"] = {"$ref": "#"}
    new = deepcopy(old)
    for _ in range(random.randint(1, 2)):
        part = random.choice(list(objects_in(new)))
        if part and random.random() < 0.4:
            del part[random.choice(sorted(part))]
        else:
            part.update([random.choice(list(schema(random, 1).items()))])
    return (old, new) if random.random() < 0.5 else (new, old)
