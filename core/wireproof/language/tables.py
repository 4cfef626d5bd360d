"""The parser's tables, made ahead of time because building them is much of a small run.

`make grammar` writes them again. They are JSON, since lark's own cache is a pickle.
"""

import json
from pathlib import Path
from typing import Any
from zlib import crc32

import lark
import msgspec
from lark.grammar import Rule
from lark.lark import PostLex
from lark.lexer import TerminalDef


GRAMMAR, TABLES = (Path(__file__).with_name(name) for name in ("grammar.lark", "tables.json"))
_SHIFT = 0


def load_parser(postlex: PostLex, tree_class: type) -> lark.Lark:
    stored = msgspec.json.decode(TABLES.read_bytes())
    if stored["made_from"] != _made_from():  # their layout is lark's own, and another release may change it
        return built_parser(postlex=postlex, tree_class=tree_class)
    stored["data"]["options"] |= {"postlex": postlex, "tree_class": tree_class}
    stored["memo"] = dict(enumerate(stored["memo"]))
    return lark.Lark.load(stored)


def built_parser(**options: Any) -> lark.Lark:
    return lark.Lark(GRAMMAR.read_text("utf-8"), parser="lalr", lexer="basic", **options)


def tables_text() -> str:
    data, memo = built_parser().memo_serialize([TerminalDef, Rule])
    data["parser"]["parser"] = _renumbered(data["parser"]["parser"])
    stored = {"made_from": _made_from(), "data": data, "memo": [memo[number] for number in range(len(memo))]}
    return json.dumps(stored, separators=(",", ":"), sort_keys=True) + "\n"


def _made_from() -> dict[str, Any]:
    return {
        "lark": lark.__version__.rpartition(".")[0],
        "grammar": crc32(GRAMMAR.read_text("utf-8").encode()),
    }


def _renumbered(table: dict[str, Any]) -> dict[str, Any]:
    """lark numbers states and tokens anew on each run. Here they are numbered as a walk meets them."""
    tokens, order, states = table["tokens"], [table["start_states"]["start"]], {}
    for number, state in enumerate(order):  # which grows on the way
        actions = {tokens[token]: action for token, action in table["states"][state].items()}
        for name, (action, target) in sorted(actions.items()):
            if action == _SHIFT:
                if target not in order:
                    order.append(target)
                actions[name] = action, str(order.index(target))
        states[str(number)] = actions
    return {
        "tokens": {name: name for name in tokens.values()},
        "states": states,
        "start_states": {"start": "0"},
        "end_states": {"start": str(order.index(table["end_states"]["start"]))},
    }
