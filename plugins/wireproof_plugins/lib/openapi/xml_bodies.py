"""XML bodies, as the JSON values that their schemas describe. The XML Object says where each part is."""

from typing import Any
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from wireproof import Unknown
from wireproof_plugins.lib.base.names import printable_name
from wireproof_plugins.lib.openapi.coercion import scalar
from wireproof_plugins.lib.openapi.typings import inspect_typed
from wireproof_plugins.lib.openapi.xml_layout import NAMESPACE_ENDS, Layout, Layouts, split_name
from wireproof_plugins.lib.schema.breaches import Breach
from wireproof_plugins.lib.schema.inspection import (
    MAX_DEPTH,
    TOO_DEEP,
    Inspection,
    Inspector,
    combined,
    doubted,
)
from wireproof_plugins.lib.schema.outline import Outline
from wireproof_plugins.lib.schema.properties import pointer_to

_HAS_DTD = Unknown("the body has a DTD, which is never read", cause="has-dtd")
_UNBOUND = Unknown("the body uses an XML prefix that it does not declare", cause="unbound")
_UNCLEAR = Unknown("the schema does not say in one way how its XML is laid out", cause="unclear")
_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"
_OF_XML_ITSELF = (_INSTANCE, "http://www.w3.org/XML/1998/namespace")


class _HasDtdError(Exception):
    pass


def parse_xml(data: bytes, encoding: str | None) -> Element | Unknown | None:
    """`None` unless it is well-formed. With no DTD there are no entities to expand or to fetch."""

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


def inspect_xml(root: Element, outline: Outline, inspector: Inspector, layouts: Layouts) -> Inspection:
    reading = _Reading(layouts)
    if outline.types & {"object"}:  # the name of a list's root is left to the server
        reading.check_name(root, layouts.of(outline), "")
    found = inspect_typed(reading.value(root, outline, ""), inspector)
    if reading.is_unclear:
        return doubted(_UNCLEAR)
    return combined([Inspection(tuple(reading.misnamed)), found]) if reading.misnamed else found


class _Reading:
    """Of one document."""

    def __init__(self, layouts: Layouts) -> None:
        self._layouts = layouts
        self.misnamed: dict[Breach, None] = {}
        self.is_unclear = False

    def check_name(self, element: Element, layout: Layout, pointer: str) -> None:
        """For an element that is found by its position. Only a name that the contract states is held."""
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
        takes_text = any(each.node == "text" for each in self._layouts.of_properties(outline).values())
        if len(element) or (
            "object" in types and (element.attrib or takes_text or not (may_be_text or has_text))
        ):
            return self._members(element, outline, pointer)
        return _typed(_text_of(element), outline)

    def _members(self, element: Element, outline: Outline, pointer: str) -> dict[str, Any]:
        children: dict[str, list[Element]] = {}
        for child in element:
            children.setdefault(child.tag, []).append(child)
        attributes = {key: text for key, text in element.items() if split_name(key)[0] not in _OF_XML_ITSELF}
        members: dict[str, Any] = {}
        own_namespace = split_name(element.tag)[0]
        for name, layout in self._layouts.of_properties(outline).items():
            field, place = outline.properties[name], pointer_to(name, outline, pointer)
            self.is_unclear |= layout.is_unclear
            if layout.node == "text":
                members[name] = _typed(_text_of(element), field)
            elif layout.node == "attribute":
                if key := layout.find(attributes, ""):
                    members[name] = _typed(attributes.pop(key), field)
                elif name in outline.required and "null" in field.types:  # that is how a null is written
                    members[name] = None
            elif tag := layout.find(children, own_namespace):
                members[name] = self._repeated(children.pop(tag), field, place, layout.node == "items")
            elif layout.node == "items" and name in outline.required:  # and that an empty list
                members[name] = []
        for key, text in attributes.items():
            name = split_name(key)[1]
            members[f"@{name}" if name in outline.properties else name] = _typed(text, outline.others)
        for tag, same in children.items():
            name, is_list = split_name(tag)[1], outline.others.types == {"array"}
            value = self._repeated(same, outline.others, f"{pointer}/*", is_list)
            members[f"<{name}>" if name in outline.properties else name] = value
        return members

    def _repeated(self, elements: list[Element], field: Outline, pointer: str, are_items: bool) -> Any:
        if are_items:
            return [self.value(each, field.items, f"{pointer}/*") for each in elements]
        values = [self.value(each, field, pointer) for each in elements]
        return values[0] if len(values) == 1 else values


def _text_of(element: Element) -> str:
    return "".join([element.text or "", *(child.tail or "" for child in element)])


def _typed(text: str, outline: Outline) -> Any:
    """As in XML Schema, only a string keeps the space around it."""
    if not outline.roots:
        return text
    typed = scalar(text.strip(), outline)
    # A date is often set on a line of its own, too.
    return text if isinstance(typed, str) and typed != text and outline.accepts(text) else typed
