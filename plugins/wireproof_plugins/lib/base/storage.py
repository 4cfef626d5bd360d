"""Writes files safely, and loads the baselines, suites and other files that wireproof stores.

An output never replaces a file that the run reads, nor a file of another kind. A command calls `check_output`
before its work and `write_file` after it. To edit a file, it reads it and calls `rewrite_files`, all under
`locked`.
"""

import os
import re
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from enum import StrEnum
from hashlib import sha256
from pathlib import Path
from typing import Any

from wireproof import MAX_BYTES, InputError, files_read, load_document, parse_document, validate
from wireproof_plugins.lib.base.paths import identity_of

HEAD_BYTES = 64 << 10
_SOURCE_SUFFIXES = (".py", ".rules")

_REPORT_OPENINGS = (
    r"(PASS|FAIL|INDETERMINATE): [\d,]+ (failed|cases?)\b",  # text
    r"[\d,]+ fixed, [\d,]+ broken",  # replay --contract
    r"[\d,]+ exchanges?\b.* operations? exercised",  # analyze
    r"Postern [\d.]+ at ",
    r"(The server .*offers|recorded:) .*\d (tool|prompt|resource)",  # surface, now and up to 0.2.0
    r"(regression|improved|note): (.*\[[\w-]+-[0-9a-f]{12}\]|server |the client |--show-text )",  # diff
    r"no change\n|(\w+: .*\n+)*[\d,]+ \w+ changes?\ndrift: ",  # diff, of surfaces
    r"## wireproof: ",  # Markdown
    r"::\w+ title=wireproof",  # GitHub annotations
    r'\[\s*(\{\s*"engine_name":\s*"wireproof"|\]\s*\Z)',  # GitLab's Code Quality, which may be empty
    r'<\?xml.*\s*<testsuites name="wireproof"',  # JUnit
    r'(?s:<!doctype html>.*<meta http-equiv="Content-Security-Policy".*<title>[^<]*wireproof)',
    r'(?s:\{.*"driver":\s*\{\s*"name":\s*"wireproof")',  # SARIF
)

_WRITTEN_BY = {
    "report": "--json",
    "baseline": "--write-baseline",
    "suite": "`wireproof regress`",
    "project": "`wireproof save`",
}
_STANDARD_STREAMS = {"/dev/stdout": 1, "/dev/stderr": 2}


class FileKind(StrEnum):
    """What a file holds. Each value is what a message calls such a file."""

    REPORT = "a report"
    BASELINE = "a baseline"
    SUITE = "a suite"
    PROJECT = "a project"
    CONTRACT = "a contract"
    OVERLAY = "an overlay"
    CAPTURE = "a HAR capture"
    RULE_REFERENCE = "a rule reference"
    SOURCE = "source code"
    PLUGIN_OUTPUT = "a plugin's output"
    """Its format is unknown, so a file of this kind is told only by how it resembles the new output."""


_BY_FORMAT = {
    **dict.fromkeys(("report", "analysis", "diff", "fix", "projects"), FileKind.REPORT),
    "baseline": FileKind.BASELINE,
    "suite": FileKind.SUITE,
    "project": FileKind.PROJECT,
}
_BY_KEY = {"openapi": FileKind.CONTRACT, "swagger": FileKind.CONTRACT, "overlay": FileKind.OVERLAY}
_BY_OPENING = {
    "|".join(_REPORT_OPENINGS): FileKind.REPORT,
    r'\{\s*"log"\s*:\s*\{\s*"(version|creator|browser|pages|entries|comment)"': FileKind.CAPTURE,
    r"# .*\s+<!-- Generated from the rules ": FileKind.RULE_REFERENCE,
}


def _kind_by_name(file: Path) -> FileKind | None:
    """Recognise source code by its suffix, which works even for an empty file."""
    return FileKind.SOURCE if file.suffix.lower() in _SOURCE_SUFFIXES else None


def _kind_by_opening(head: str) -> FileKind | None:
    """Recognise what wireproof wrote by its first bytes, even if it is huge or was cut short."""
    if stated := re.match(r'\{\s*"format":\s*"([^"]*)"', head):
        return _kind_of_format(stated[1])
    return next((kind for opening, kind in _BY_OPENING.items() if re.match(opening, head)), None)


def _kind_by_parsing(data: bytes) -> FileKind | None:
    """Recognise JSON or YAML that a person or another tool laid out."""
    try:
        document = parse_document(data, "")
    except InputError:
        return None
    if not isinstance(document, dict):
        return None
    by_key = (kind for key, kind in _BY_KEY.items() if isinstance(document.get(key), str | float))
    return next(by_key, None) or _kind_of_format(str(document.get("format")))


def _resembles_output(head: str, text: str) -> bool:
    """True if a file of no known kind looks like an earlier output of the plugin that wrote `text`."""
    names_a_result = re.match(r".*\b(PASS|FAIL|WARN|INDETERMINATE|[A-Z]{2,}-\d{3})\b", head)
    return bool(names_a_result) or _first_word(head) == _first_word(text)


def _kind_of_format(name: str) -> FileKind | None:
    family = re.fullmatch(r"(?:wireproof|sealmark(?=\.diff))\.(\w+)/\d+", name)
    return _BY_FORMAT.get(family[1]) if family else None


def _first_word(text: str) -> list[str]:
    """Return the first word and the punctuation before it, ignoring digits and the prolog of XML."""
    return re.findall(r"\A\W*\w*", re.sub(r"<\?xml.*?>|\d", "", text[:HEAD_BYTES]))


def check_output(
    file: Path, kind: FileKind, flag: str = "the output", used: Iterable[str | Path | None] = ()
) -> None:
    """Raise `InputError` unless `file` can take output of this kind with nothing lost.

    `used` lists the run's other outputs, and the inputs that it has not read yet.
    """
    with writing(file):
        if _is_stream(file):
            return
        if any(is_same_file(file, other) for other in (*used, *files_read.get(())) if other):
            raise InputError(f"{flag} would replace {file}, which this run also uses; name another file")
        check_writable(file)
        if not file.exists():
            return
        found = _kind_by_name(file) or _kind_of_file(file, if_empty=kind)
        if found is not kind and not (kind is FileKind.PLUGIN_OUTPUT and found in (None, FileKind.REPORT)):
            raise _wrong_kind_error(flag, file, found or f"not {kind}")


def check_writable(file: Path) -> None:
    """Raise `InputError` if the file or its folder cannot be written."""
    with writing(file):
        if file.is_dir():
            raise OSError(0, "it is a folder")
        # The mode is checked too, since the system lets root write to anything.
        if file.exists() and not (os.access(file, os.W_OK) and file.stat().st_mode & 0o222):
            raise OSError(0, "it is read-only")
        if not os.access(folder := Path(os.path.realpath(file)).parent, os.W_OK) or not folder.is_dir():
            raise OSError(0, "its folder is read-only" if folder.is_dir() else "its folder does not exist")


def write_file(file: Path, text: str, kind: FileKind) -> None:
    """Write an output. It is checked again, since the run has read more files by now."""
    check_output(file, kind)
    if kind is FileKind.PLUGIN_OUTPUT and holds_something(file):
        with writing(file):
            if not (_kind_of_file(file, if_empty=kind) or _resembles_output(_head(file), text)):
                raise _wrong_kind_error("the output", file, "not like it")
    rewrite_files({file: text.encode()})


def rewrite_files(contents: Mapping[Path, bytes]) -> None:
    """Replace files, but only once a draft of each has been written. Links, modes and owners stay."""
    drafts: dict[Path, Path] = {}
    try:
        for file, data in contents.items():
            with writing(file):
                if _is_stream(file):
                    _write_stream(file, data)
                    continue
                check_writable(file)
                target = file.resolve()  # Write through a link, and not over it.
                drafts[file] = target.with_name(f".{target.name[:50]}.{os.urandom(4).hex()}.tmp")
                _write_draft(drafts[file], data, is_private=target.exists())
        for file in list(drafts):
            with writing(file):
                if not (_copy_ownership(drafts[file], file) and _rename_over(drafts[file], file)):
                    _write_in_place(file, contents[file], drafts.pop(file))
    finally:
        for draft in drafts.values():
            with suppress(OSError):  # The draft is renamed by now, or could not be made.
                draft.unlink()


@contextmanager
def locked(file: Path | None = None) -> Iterator[None]:
    """Make this user's other wireproof processes wait while this one reads and rewrites the file.

    With no file it takes one lock for all files, so hold it only briefly.
    """
    from tempfile import gettempdir

    from filelock import FileLock

    # A lock beside the file would be left behind in the user's repository.
    name = sha256(os.fsencode(f"{Path.home()}{os.path.realpath(file or '/').casefold()}")).hexdigest()[:16]
    with FileLock(Path(gettempdir(), f"wireproof-{name}.lock")):
        yield


@contextmanager
def writing(file: Path) -> Iterator[None]:
    """Turn an `OSError` into an `InputError` that names the file."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{file}: cannot be written ({error.strerror})") from None


def is_same_file(one: str | Path, other: str | Path) -> bool:
    """True if two names lead to one file, through any links. The file need not exist yet."""
    return identity_of(one) == identity_of(other)


def holds_something(file: Path) -> bool:
    """True if it is a regular file with content, and not a pipe or one that `mktemp` has just made."""
    with writing(file):
        return not _is_stream(file) and file.is_file() and file.stat().st_size > 0


def _wrong_kind_error(flag: str, file: Path, what: str) -> InputError:
    return InputError(f"{flag} would replace {file}, which is {what}; name another file, or remove it")


def _kind_of_file(file: Path, if_empty: FileKind) -> FileKind | None:
    if not (head := _head(file)).strip() and file.stat().st_size < HEAD_BYTES:
        return if_empty
    if (kind := _kind_by_opening(head)) or file.stat().st_size > MAX_BYTES:
        return kind
    return _kind_by_parsing(file.read_bytes())


def _head(file: Path) -> str:
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(HEAD_BYTES)


def _descriptor(file: Path) -> int | None:
    """Return the number of the open descriptor that a name such as /dev/stdout stands for."""
    numbered = re.fullmatch(r"/(?:dev|proc/self)/fd/(\d{1,9})", str(file))
    return int(numbered[1]) if numbered else _STANDARD_STREAMS.get(str(file))


def _is_stream(file: Path) -> bool:
    """True for a pipe, a device, or a descriptor such as /dev/stdout, even if that leads to a file."""
    return _descriptor(file) is not None or (file.exists() and not (file.is_file() or file.is_dir()))


def _write_stream(file: Path, data: bytes) -> None:
    """Write to a pipe or descriptor. Opening /dev/stdout again would empty a log that it appends to."""
    descriptor = _descriptor(file)
    with file.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream:
        stream.write(data)


def _write_draft(draft: Path, data: bytes, *, is_private: bool) -> None:
    draft.touch(0o600 if is_private else 0o666, exist_ok=False)
    _overwrite(draft, data)


def _copy_ownership(draft: Path, file: Path) -> bool:
    """Give the draft the file's owner and mode. Return false if that fails or the file has hard links."""
    if not file.exists():
        return True
    old, new = file.stat(), draft.stat()
    if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
        try:
            os.chown(draft, old.st_uid, old.st_gid)
        except OSError:
            return False
    draft.chmod(stat.S_IMODE(old.st_mode))
    return old.st_nlink == 1


def _rename_over(draft: Path, file: Path) -> bool:
    """Return false if that is refused, as Windows does while any program has the file open."""
    try:
        draft.replace(file.resolve())
    except PermissionError:
        return False
    return True


def _write_in_place(file: Path, data: bytes, draft: Path) -> None:
    """Overwrite the file itself. That can be interrupted halfway, so the draft is removed last."""
    try:
        _overwrite(file, data)
    except OSError as error:
        raise OSError(error.errno, f"{error.strerror}; its new text is in {draft}") from None
    draft.unlink()


def _overwrite(file: Path, data: bytes) -> None:
    with file.open("r+b") as stream:
        stream.write(data)
        stream.truncate()
        stream.flush()
        os.fsync(stream.fileno())


def load_stored(file: Path, format_name: str) -> dict[str, Any]:
    """Load a file in a format such as `wireproof.baseline/1`, and validate it."""
    return check_stored(load_document(file), format_name, file)


def check_stored(document: Any, format_name: str, file: Path) -> dict[str, Any]:
    """Return the document, or raise `InputError` unless it is in this format and fits its schema."""
    checked = check_format(document, format_name, file)
    validate(document, format_name.partition("/")[0].removeprefix("wireproof."), str(file))
    return checked


def check_format(document: Any, format_name: str, file: Path) -> dict[str, Any]:
    """Return the document, or raise `InputError` unless it says that it is in this format."""
    family, _, version = format_name.partition("/")
    kind = family.removeprefix("wireproof.")
    found = str(document.get("format")) if isinstance(document, dict) else ""
    if found.partition("/")[0] != family:
        raise InputError(
            f"{file}: not a wireproof {kind}; give a file that {_WRITTEN_BY.get(kind, 'wireproof')} wrote"
        )
    if found != format_name:
        raise InputError(
            f"{file}: its format is {found}, and this release reads version {version}; upgrade wireproof"
        )
    return dict(document)
