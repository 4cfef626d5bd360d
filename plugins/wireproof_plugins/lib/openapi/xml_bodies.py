"""Converts an XML body to the JSON value that its schema describes, and inspects that.

The schema's XML Objects say where each part is: in an attribute, an element, a run of elements, or text.
"""

from collections.abc import Collection
from functools import cache
from typing import Any, Literal, NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from wireproof import Site, Unknown
from wireproof_plugins.lib.base.json_values import steps_of
from wireproof_plugins.lib.base.names import printable_name
from wireproof_plugins.lib.base.unknowns import Unsupported
from wireproof_plugins.lib.openapi.coercion import coerce_scalar, inspect_typed
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.schema.inspection import (
    MAX_DEPTH,
    TOO_DEEP,
    Inspection,
    Inspector,
    combined,
    unknown_inspection,
)
from wireproof_plugins.lib.schema.model import Schema, in_place
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.schema.properties import pointer_to

NAMESPACE_ENDS = " "


def split_name(tag: str) -> tuple[str, str]:
    """Split a tag into its namespace and its local name."""
    namespace, _, name = tag.rpartition(NAMESPACE_ENDS)
    return namespace, name


class XmlLayout(NamedTuple):
    """Where the value of one schema is found in an XML document."""

    node: Literal["element", "attribute", "text", "items"] = "element"
    """The kind of node. `items` means the elements of a list that has no wrapper element."""
    name: str = ""
    """The name that the contract states, if any."""
    namespace: str = ""
    site: Site | None = None
    is_named_in_place: bool = False
    """True if the name is stated at this use. Servers often replace a definition's with the property's."""
    is_unclear: bool = False
    """True if alternatives disagree about the layout, or the content is mixed or ordered."""
    names: tuple[str, ...] = ()
    """For a property, the names that it may appear under, the likeliest first."""

    def find(self, tags: Collection[str], around: str) -> str | None:
        """Return its tag among `tags`. If it states no namespace, the one `around` it is tried first."""
        for name in self.names:
            for namespace in [self.namespace] if self.namespace else [around, ""]:
                if (tag := f"{namespace}{NAMESPACE_ENDS}{name}" if namespace else name) in tags:
                    return tag
        return (
            None if self.namespace else next((tag for tag in tags if split_name(tag)[1] in self.names), None)
        )


class XmlLayouts:
    """Caches the layout of each outline, and of each outline's properties."""

    def __init__(self) -> None:
        self.of = cache(_layout)
        self.of_properties = cache(self._of_properties)

    def _of_properties(self, outline: Outline) -> dict[str, XmlLayout]:
        layouts = {name: self._property_layout(name, field) for name, field in outline.properties.items()}
        # Those with a namespace claim their tags first.
        return dict(sorted(layouts.items(), key=lambda entry: not entry[1].namespace))

    def _property_layout(self, name: str, field: Outline) -> XmlLayout:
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
            names += [_local(name), layout.name, *map(definition_name, single.members)]
        # Alternatives with names of their own may each be another element.
        if not stated.name and any("name" in _xml_of(member) for member in single.members):
            layout = layout._replace(is_unclear=True)
        return layout._replace(names=tuple(filter(None, names)), namespace=stated.namespace)


def _layout(outline: Outline) -> XmlLayout:
    # Even where a dialect ignores what stands beside a `$ref`, generators put `xml` there.
    sure = [schema for schema in in_place(outline.roots[:1], certain=True) if _xml_of(schema)]
    xml: dict[str, Any] = {key: value for schema in reversed(sure) for key, value in _xml_of(schema).items()}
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
        any(_layout(other)[:3] != (node, _local(name), namespace) for other in outline.apart[1:])
        or (is_list and (node in ("attribute", "text") or bool(outline.types - {"array", "null"})))
        or (kind == "none" and not is_list)
        or any("prefixItems" in schema.parts for schema in outline.members)
    )
    is_in_place = bool(sure) and "name" in _xml_of(sure[0]) and not definition_name(sure[0])
    site = sure[0].node["xml"].site if sure else None
    return XmlLayout(node, _local(name), namespace, site, is_in_place, is_unclear)


def _xml_of(schema: Schema) -> dict[str, Any]:
    return xml if isinstance(xml := schema.node.get("xml"), dict) else {}


def _local(name: str) -> str:
    return name.rpartition(":")[2]


def definition_name(schema: Schema) -> str:
    steps = steps_of(schema.node.pointer)
    return steps[-1] if steps[:-1] in (["definitions"], ["components", "schemas"]) else ""


_HAS_DTD = Unsupported("the body has a DTD, which is never read", cause="has-dtd")
_UNBOUND = Unknown(
    "the body uses an XML prefix that it does not declare",
    cause="unbound",
    fix="Have the sender declare the prefix with xmlns",
)
_UNCLEAR = Unsupported("the schema does not describe a single XML layout", cause="unclear")
_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"
_XML_OWN_NAMESPACES = (_INSTANCE, "http://www.w3.org/XML/1998/namespace")


class _HasDtdError(Exception):
    """Stops the parser at the start of a DTD."""


def parse_xml(data: bytes, encoding: str | None) -> Element | Unknown | None:
    """Return the root element, or `None` if the document is not well-formed.

    A DTD is refused, so there are never entities to expand or to fetch.
    """

    def refuse(*_: object) -> None:
        raise _HasDtdError

    builder, parser = TreeBuilder(), expat.ParserCreate(encoding, NAMESPACE_ENDS)
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = builder.start, builder.end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = builder.data, refuse
    try:
        parser.Parse(data, True)
    except _HasDtdError:
        return _HAS_DTD
    except expat.ExpatError as error:
        return _UNBOUND if error.code == expat.errors.codes[expat.errors.XML_ERROR_UNBOUND_PREFIX] else None
    level = [root := builder.close()]
    for _ in range(MAX_DEPTH):
        level = [child for element in level for child in element]
    return TOO_DEEP if level else root


def inspect_xml(root: Element, outline: Outline, inspector: Inspector, layouts: XmlLayouts) -> Inspection:
    converter = _XmlConverter(layouts)
    if outline.types & {"object"}:  # the name of a list's root is left to the server
        converter.check_name(root, layouts.of(outline), "")
    found = inspect_typed(converter.value(root, outline, ""), inspector)
    if converter.is_unclear:
        return unknown_inspection(_UNCLEAR)
    return combined([Inspection(tuple(converter.misnamed)), found]) if converter.misnamed else found


class _XmlConverter:
    """Converts one document, noting the elements that are misnamed and any layout that is unclear."""

    def __init__(self, layouts: XmlLayouts) -> None:
        self._layouts = layouts
        self.misnamed: dict[Breach, None] = {}
        self.is_unclear = False

    def check_name(self, element: Element, layout: XmlLayout, pointer: str) -> None:
        """Check the name of an element that was found by position, if the contract states one."""
        namespace, name = split_name(element.tag)
        where = f" at {pointer}" if pointer else ""
        if layout.name and name != layout.name:
            words = f"the element <{layout.name}>{where}", "<" + printable_name(name) + ">"
        elif layout.namespace and namespace != layout.namespace:
            words = f"the namespace {layout.namespace}{where}", "another" if namespace else "none"
        else:
            return
        self.misnamed[Breach(pointer, "xml", "", *words, site=layout.site)] = None

    def value(self, element: Element, outline: Outline, pointer: str) -> Any:
        """Return the JSON value of an element."""
        types = outline.types
        if element.get(f"{_INSTANCE}{NAMESPACE_ENDS}nil") in ("true", "1"):
            return None
        has_text = bool(_text_of(element).strip())
        may_be_text = not types or bool(types - {"object", "array", "null"})
        if "array" in types and (len(element) or not (may_be_text or has_text)):
            self.is_unclear |= "object" in types or self._layouts.of(outline).is_unclear
            if (layout := self._layouts.of(outline.items)).is_named_in_place:
                for child in element:
                    self.check_name(child, layout, f"{pointer}/*")
            return [self.value(child, outline.items, f"{pointer}/*") for child in element]
        takes_text = any(field.node == "text" for field in self._layouts.of_properties(outline).values())
        if len(element) or (
            "object" in types and (element.attrib or takes_text or not (may_be_text or has_text))
        ):
            return self._members(element, outline, pointer)
        return _coerce_text(_text_of(element), outline)

    def _members(self, element: Element, outline: Outline, pointer: str) -> dict[str, Any]:
        children: dict[str, list[Element]] = {}
        for child in element:
            children.setdefault(child.tag, []).append(child)
        attributes = {
            key: text for key, text in element.items() if split_name(key)[0] not in _XML_OWN_NAMESPACES
        }
        members: dict[str, Any] = {}
        own_namespace = split_name(element.tag)[0]
        for name, layout in self._layouts.of_properties(outline).items():
            field, place = outline.properties[name], pointer_to(name, outline, pointer)
            self.is_unclear |= layout.is_unclear
            if layout.node == "text":
                members[name] = _coerce_text(_text_of(element), field)
            elif layout.node == "attribute":
                if key := layout.find(attributes, ""):
                    members[name] = _coerce_text(attributes.pop(key), field)
                elif name in outline.required and "null" in field.types:  # that is how a null is written
                    members[name] = None
            elif tag := layout.find(children, own_namespace):
                members[name] = self._repeated(children.pop(tag), field, place, layout.node == "items")
            elif layout.node == "items" and name in outline.required:  # an empty list has no elements
                members[name] = []
        for key, text in attributes.items():
            name = split_name(key)[1]
            members[f"@{name}" if name in outline.properties else name] = _coerce_text(text, outline.others)
        for tag, same in children.items():
            name, is_list = split_name(tag)[1], outline.others.types == {"array"}
            value = self._repeated(same, outline.others, f"{pointer}/*", is_list)
            members[f"<{name}>" if name in outline.properties else name] = value
        return members

    def _repeated(self, elements: list[Element], field: Outline, pointer: str, are_items: bool) -> Any:
        if are_items:
            return [self.value(element, field.items, f"{pointer}/*") for element in elements]
        values = [self.value(element, field, pointer) for element in elements]
        return values[0] if len(values) == 1 else values


def _text_of(element: Element) -> str:
    return "".join([element.text or "", *(child.tail or "" for child in element)])


def _coerce_text(text: str, outline: Outline) -> Any:
    """Give text its JSON type. As in XML Schema, only a string keeps the whitespace around it."""
    if not outline.roots:
        return text
    typed = coerce_scalar(text.strip(), outline)
    # A string keeps it only if it conforms with it, because a date is often written on a line of its own.
    return text if isinstance(typed, str) and typed != text and outline.accepts(text) else typed
