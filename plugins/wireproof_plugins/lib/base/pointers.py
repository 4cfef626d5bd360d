"""JSON pointers (RFC 6901)."""


def escape(key: str | int) -> str:
    return str(key).replace("~", "~0").replace("/", "~1")


def steps_of(pointer: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]]


def last_step(pointer: str) -> str:
    """Still escaped."""
    return pointer.rpartition("/")[2]
