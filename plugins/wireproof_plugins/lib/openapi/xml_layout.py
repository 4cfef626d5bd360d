"""Where the XML Object puts a schema's value: in an attribute, an element, a run of them, or text."""

from collections.abc import Collection
from functools import cache
from typing import Any, Literal, NamedTuple

from wireproof import Site
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.schema.dialect import Schema, in_place
from wireproof_plugins.lib.schema.outline import Outline

NAMESPACE_ENDS = " "


def split_name(tag: str) -> tuple[str, str]:
    """The namespace, and the local name."""
    namespace, _, name = tag.rpartition(NAMESPACE_ENDS)
    return namespace, name


class Layout(NamedTuple):
    node: Literal["element", "attribute", "text", "items"] = "element"
    """`items` are the elements of a list that has no wrapper."""
    name: str = ""
    """As the contract states it, if it does."""
    namespace: str = ""
    site: Site | None = None
    is_named_in_place: bool = False
    """The name is not that of a definition, which servers often replace by the property's."""
    is_unclear: bool = False
    """Alternatives disagree, or the content is mixed or ordered."""
    names: tuple[str, ...] = ()
    """Of a property: those that it may go by, the likeliest first."""

    def find(self, tags: Collection[str], around: str) -> str | None:
        """The tag that it has among these. If it states no namespace, the one `around` it comes first."""
        for name in self.names:
            for namespace in [self.namespace] if self.namespace else [around, ""]:
                if (tag := f"{namespace}{NAMESPACE_ENDS}{name}" if namespace else name) in tags:
                    return tag
        return (
            None if self.namespace else next((tag for tag in tags if split_name(tag)[1] in self.names), None)
        )


class Layouts:
    def __init__(self) -> None:
        self.of = cache(_layout)
        self.of_properties = cache(self._of_properties)

    def _of_properties(self, outline: Outline) -> dict[str, Layout]:
        layouts = {name: self._of_property(name, field) for name, field in outline.properties.items()}
        # Those with a namespace claim their tags first.
        return dict(sorted(layouts.items(), key=lambda each: not each[1].namespace))

    def _of_property(self, name: str, field: Outline) -> Layout:
        layout = self.of(field)
        # Before OpenAPI 3.2, contracts borrowed these from libraries that turn XML into JSON.
        if name in ("#text", "$text"):
            return layout._replace(node="text")
        if name.startswith("@"):
            layout, name = layout._replace(node="attribute"), name[1:]
        single = field.items if layout.node == "items" else field
        stated = self.of(single)
        names = [stated.name]
        if not stated.is_named_in_place:
            names += [_local(name), layout.name, *map(_definition_name, single.members)]
        # Alternatives with names of their own may each be another element.
        if not stated.name and any("name" in _xml_of(each) for each in single.members):
            layout = layout._replace(is_unclear=True)
        return layout._replace(names=tuple(filter(None, names)), namespace=stated.namespace)


def _layout(outline: Outline) -> Layout:
    # Even where a dialect ignores what stands beside a `$ref`, generators put `xml` there.
    sure = [each for each in in_place(outline.roots[:1], certain=True) if _xml_of(each)]
    xml: dict[str, Any] = {key: value for each in reversed(sure) for key, value in _xml_of(each).items()}
    kind, is_list = xml.get("nodeType"), "array" in outline.types
    node: Any = "items" if is_list and xml.get("wrapped") is not True and kind != "element" else "element"
    if kind == "attribute" or xml.get("attribute") is True:
        node = "attribute"
    elif kind in ("text", "cdata") or xml.get("x-ms-text") is True or xml.get("x-text") is True:
        node = "text"
    name, namespace = (
        value if isinstance(value := xml.get(key), str) else "" for key in ("name", "namespace")
    )
    is_unclear = (
        any(_layout(each)[:3] != (node, _local(name), namespace) for each in outline.apart[1:])
        or (is_list and (node in ("attribute", "text") or bool(outline.types - {"array", "null"})))
        or (kind == "none" and not is_list)
        or any("prefixItems" in each.parts for each in outline.members)
    )
    is_in_place = bool(sure) and "name" in _xml_of(sure[0]) and not _definition_name(sure[0])
    site = sure[0].node["xml"].site if sure else None
    return Layout(node, _local(name), namespace, site, is_in_place, is_unclear)


def _xml_of(schema: Schema) -> dict[str, Any]:
    return xml if isinstance(xml := schema.node.get("xml"), dict) else {}


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def _definition_name(schema: Schema) -> str:
    steps = steps_of(schema.node.pointer)
    return steps[-1] if steps[:-1] in (["definitions"], ["components", "schemas"]) else ""
