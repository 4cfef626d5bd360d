"""Saves a run's report under a name, as one file in a folder called the store, and opens it again."""

import re
from pathlib import Path

from msgspec import ValidationError, to_builtins

from wireproof import InputError, Report, nearest
from wireproof_plugins.builtin.regression.suite import Suite, load_sealed, seal
from wireproof_plugins.lib.base.storage import FileKind, is_same_file, write_file

PROJECT_FORMAT = "wireproof.project/1"
_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}")
_CASE_FIELDS = ("id", "rule", "verdict", "operation")


class Store:
    """A folder of saved projects."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def file(self, project_id: str) -> Path:
        if not _ID.fullmatch(project_id):
            raise InputError(
                "a project id is 1 to 64 ASCII letters, digits, dots, hyphens and underscores, "
                "and starts with a letter or a digit"
            )
        return self.folder / f"{project_id}.json"

    def ids(self) -> list[str]:
        try:
            files = list(self.folder.iterdir())
        except FileNotFoundError:
            return []
        except OSError as error:
            raise InputError(f"{self.folder}: {error.strerror}") from None
        return sorted(file.stem for file in files if file.suffix == ".json" and _ID.fullmatch(file.stem))

    def save(self, project_id: str, report: Report, suite: Suite) -> None:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{self.folder}: cannot be a store ({error.strerror})") from None
        for other in self.ids():  # On macOS and Windows, ids that differ only in case name one file.
            if other != project_id and is_same_file(self.file(other), self.file(project_id)):
                raise InputError(f"{self.folder}: '{project_id}' would replace '{other}'; choose another id")
        content = {
            "id": project_id,
            "sources": to_builtins(suite.sources),
            "cases": [{name: getattr(case, name) for name in _CASE_FIELDS} for case in suite.cases],
            "report": report.to_json(),
        }
        write_file(self.file(project_id), seal(PROJECT_FORMAT, content), FileKind.PROJECT)

    def open(self, project_id: str) -> Report:
        """Return the saved report, with the rest of the project as its `project` detail."""
        file = self.file(project_id)
        if project_id not in (ids := self.ids()):
            raise InputError(f"{self.folder}: no project is named '{project_id}'{nearest(project_id, ids)}")
        saved = load_sealed(file, PROJECT_FORMAT)
        if saved["id"] != project_id:
            raise InputError(f"{file}: it holds the project '{saved['id']}'")
        try:
            report = Report.from_json(saved["report"])
        except ValidationError as error:
            raise InputError(f"{file}: its report cannot be read ({error})") from None
        return report.with_details(project={name: saved[name] for name in ("id", "sources", "cases")})
