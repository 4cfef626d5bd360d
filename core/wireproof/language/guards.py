"""What a condition proves to be present, so that a rule need not give it a default."""

from wireproof.language.trees import Node, Token


def present_if(node: Node, truth: bool) -> frozenset[Node]:
    """The expressions that cannot be `none` when `node` comes out as `truth`."""
    if node.data == "negation":
        return present_if(node.children[1], not truth)
    if node.data in ("both", "either"):
        left, right = (present_if(side, truth) for side in node.children)
        return left | right if truth == (node.data == "both") else left & right
    if node.data == "comparison":
        tested, sign, other = node.children
        if sign == ("!=" if truth else "==") and other.children == ["none"]:
            return frozenset([tested])
        if sign == "in" and truth:
            return frozenset([Node("lookup", [other, tested])])
    if node.data == "exclusion" and not truth:
        return frozenset([Node("lookup", [node.children[-1], node.children[0]])])
    return frozenset()


def entry_at(table: Node, variable: Token) -> Node:
    """What a loop over a table proves to be present."""
    return Node("lookup", [table, Node("name", [variable])])
