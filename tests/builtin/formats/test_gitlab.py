"""The `gitlab` format has what GitLab's description of a Code Quality report requires."""

import json

from shop import BAD_PRICE, BAD_TITLE, EXTRA, GOOD


def test_each_finding_is_an_entry_with_a_line_a_severity_and_its_id(shop):
    shop.accept([BAD_TITLE], reason="until May")
    traffic, flags = [BAD_PRICE, BAD_TITLE, EXTRA, "not an entry"], ("--baseline", "known.json")
    entries = json.loads(shop.drift(traffic, *flags, "--format", "gitlab").stdout)
    findings = shop.report(traffic, *flags)["findings"]
    assert [entry["fingerprint"] for entry in entries] == [found["id"] for found in findings]
    assert {(entry["check_name"], entry["severity"], entry["location"]["path"]) for entry in entries} == {
        ("RS-005", "major", "openapi.yaml"),
        ("RS-005", "info", "openapi.yaml"),
        ("RS-008", "minor", "openapi.yaml"),
        ("COV-001", "minor", "traffic.har"),
    }
    assert entries[0]["location"]["lines"] == {"begin": findings[0]["contract"]["line"]}
    assert sum(entry["description"].endswith("Accepted: until May") for entry in entries) == 1


def test_a_check_to_settle_is_an_entry(shop):
    text = (shop.folder / "openapi.yaml").read_text()
    shop.write("openapi.yaml", text.replace("schemas/Book", "schemas/Boko"))
    first = json.loads(shop.drift([GOOD], "--format", "gitlab").stdout)[-1]
    assert (first["severity"], first["description"][:20]) == ("major", "RS-005 indeterminate")


def test_a_path_is_from_the_root_of_the_repository(shop):
    shop.drift([BAD_PRICE])

    def path(contract, root=""):
        result = shop.run(
            "drift", contract, "traffic.har", "--format", "gitlab", env={"CI_PROJECT_DIR": root}
        )
        return json.loads(result.stdout)[0]["location"]["path"]

    assert path("./openapi.yaml") == path(shop.folder / "openapi.yaml") == "openapi.yaml"
    assert path("openapi.yaml", str(shop.folder.parent)) == f"{shop.folder.name}/openapi.yaml"


def test_a_later_run_replaces_the_file_even_if_it_lists_nothing(shop):
    shop.write("wireproof.yaml", {"rules": {"RS-001": "off"}})
    for entries, status in ([BAD_PRICE], 1), ([GOOD], 0), ([BAD_PRICE], 1):
        result = shop.drift(entries, "--report", "gitlab=quality.json")
        assert result.returncode == status, result.stderr
        assert len(shop.read("quality.json")) == status
    shop.write("quality.json", [{"check_name": "of another tool"}])
    assert shop.drift([GOOD], "--report", "gitlab=quality.json").returncode == 2
