"""A mutant is a pack with one small change to one condition. This module makes and compiles them."""

from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from wireproof.errors import RuleError
from wireproof.language.declarations import RuleFiles, rules_with_defaults
from wireproof.language.mutations import Mutator, conditions_of, names_in
from wireproof.language.syntax import SyntaxNode
from wireproof.packs import Pack
from wireproof.rulebook import Rulebook


@dataclass(frozen=True)
class Mutant:
    """A change to a rule, or to a let or a default that rules use."""

    rules: tuple[str, ...]
    """The ids of the rules whose verdicts it may change."""
    place: str
    change: str
    missing: str
    """The example that would notice it."""
    pack: Pack
    files: RuleFiles

    def rulebook(self, rule: str) -> Rulebook | None:
        """Return a rulebook with one of the changed rules, or `None` if the type checker refuses it."""
        try:
            return Rulebook([replace(self.pack, rules=self.pack.compile(self.files, [rule])[0])])
        except RuleError:
            return None

    def loads(self) -> bool:
        """True unless the type checker needs what was changed, in any part of the pack."""
        try:
            self.pack.compile(self.files, None)
        except RuleError:
            return False
        return True


def mutants_of(pack: Pack) -> Iterator[Mutant]:
    """Yield every change to a condition that some rule of the pack decides by, in the order of the text."""
    users = _rules_by_declaration(pack.files)
    for number, (source, file) in enumerate(pack.files):
        mutator = Mutator(source)
        for index, declaration in enumerate(file.children):
            rules = tuple(users.get(source.place(declaration), ()))
            for tree, at, change, missing in mutator.mutations(declaration) if rules else ():
                changed = SyntaxNode("file", [*file.children[:index], tree, *file.children[index + 1 :]])
                files = [*pack.files[:number], (source, changed), *pack.files[number + 1 :]]
                yield Mutant(rules, source.place(at), change, missing, pack, files)


def _rules_by_declaration(files: RuleFiles) -> dict[str, list[str]]:
    """Return the rules whose verdicts depend on each rule, `defaults` block and let, by its place."""
    lets = {
        (node.children[2], node.children[1]): (source.place(node), conditions_of(node))
        for source, file in files
        for node in file.children
        if node.data == "let"
    }
    users: dict[str, list[str]] = {}
    for source, file in files:
        for rule, defaults in rules_with_defaults(source, file):
            declarations = [rule, defaults.node] if defaults else [rule]
            pending = [(source.place(node), conditions_of(node)) for node in declarations]
            rule_id, kind = str(rule.children[0]), rule.children[3]
            while pending:
                place, conditions = pending.pop()
                if rule_id not in users.setdefault(place, []):
                    users[place].append(rule_id)
                    pending += [lets[kind, name] for name in names_in(conditions) if (kind, name) in lets]
    return users
