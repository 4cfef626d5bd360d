import pickle
from itertools import product

import pytest

from builders import NO_BODY, entry, judge
from learners import FORM, draft, learned
from wireproof_plugins.lib.inference.calls import SeenCalls
from wireproof_plugins.lib.inference.path_tree import PathTree

PERSON = {"age": 1, "town": "x y"}
WORDS = ["".join(letters) for letters in product(["ba", "de", "li", "mo", "nu", "ra", "to"], repeat=3)]
CASES = {
    "ids": ({"/books/1": 0, "/books/2/pages/7": 0}, "/books/{book_id} /books/{book_id}/pages/{page_id}"),
    "versions": ({"/api/2.0/jobs/3": 0, "/v1.1/jobs": 0}, "/api/2.0/jobs/{job_id} /v1.1/jobs"),
    "a version under a group, which bodies also give as a name": (
        {
            "/apis/apps/v1/jobs": {"name": "v1"},
            "/apis/flowcontrol.io/v2beta1/rules": {"name": "flowcontrol.io"},
        },
        "/apis/apps/v1/jobs /apis/flowcontrol.io/v2beta1/rules",
    ),
    "a group with an unknown word": ({"/apis/marlow.io/v1/jobs": 0}, "/apis/{filename}/v1/jobs"),
    "a record named as a version": ({"/tags/v1": {"name": "v1"}}, "/tags/{tag_name}"),
    "known words run together": (
        {"/teams/7/accesstokenreviews": 0, "/users/7/marlowreviews": 0},
        "/teams/{team_id}/accesstokenreviews /users/{user_id}/{user_name}",
    ),
    "a route among ids": (
        {"/books/1": PERSON, "/books/featured": [PERSON]},
        "/books/featured /books/{book_id}",
    ),
    "a known word that answers as the ids do": (
        {"/books/1": PERSON, "/books/red": PERSON},
        "/books/{book_id}",
    ),
    "a known word beside an id": ({"/users/1": 0, "/users/support": 0}, "/users/{user_id}"),
    "a known word after a collection": ({"/teams/support/export": 0}, "/teams/{team_name}/export"),
    "an unknown word": ({"/profile/marlow": PERSON, "/by-marlow": 0}, "/profile/{profile_name} /{name}"),
    "an unknown collection": ({"/wombats/1": 0, "/zoo/okapis": [1]}, "/wombats/{wombat_id} /{name}/{name_2}"),
    "a plural name after a collection": ({"/users/james/12": 0}, "/users/{user_name}/{user_id}"),
    "an unknown route among known ones": (
        {f"/books/1{route}": 0 for route in ("", "/blurb", "/cover", "/price", "/title")},
        " ".join(f"/books/{{book_id}}{route}" for route in ("", "/blurb", "/cover", "/price", "/title")),
    ),
    "a route among names": (
        {"/users/ann": {"login": "ann"}, "/users/me": {"login": "ann"}},
        "/users/me /users/{login}",
    ),
    "named in a list": (
        {"/queues": [{"name": "mail"}], "/queues/mail/depth": 0},
        "/queues /queues/{queue_name}/depth",
    ),
    "named after the collection": ({"/me": {"realm": "master"}, "/realms/master": 0}, "/me /realms/{realm}"),
    "echoed": ({"/weather/leeds": {"city": "leeds"}}, "/weather/{city}"),
    "an echoed kind": ({"/account/balance": {"object": "balance"}}, "/account/balance"),
    "a user called admin": (
        {"/admin/users": [{"login": "admin"}], "/user/admin": 0, "/user/keys": 0, "/user/emails": 0},
        "/admin/users /user/admin /user/emails /user/keys",
    ),
    "siblings": ({f"/people/{name}": PERSON for name in ("ann", "ben", "cy")}, "/people/{person_name}"),
    "siblings that differ": (
        {"/reports/sales": {"sum": 1}, "/reports/staff": PERSON, "/reports/stock": [1]},
        "/reports/sales /reports/staff /reports/stock",
    ),
    "resources that are alike": (
        {f"/v1/{name}": PERSON for name in "abcdef"},
        " ".join(f"/v1/{x}" for x in "abcdef"),
    ),
    "a key of two parts": (
        {"/repos/ann/kiln": {"name": "kiln", "owner": {"login": "ann"}}, "/repos/ann/loom/tags": 0},
        "/repos/{owner}/{repo_name} /repos/{owner}/{repo_name}/tags",
    ),
    "files": ({"/files/a.txt": 0, "/files/notes/b.txt": 0, "/spec.yaml": 0}, "/files/{path} /spec.yaml"),
    "a format": ({"/issues.json": 0, "/issues/4.json": 0}, "/issues/{issue_id}.json /issues.json"),
    "a last slash": ({"/tags/red/": {"slug": "red"}}, "/tags/{tag_slug}/"),
    "camel case": ({"/pets/1": {"id": 1, "petType": "cat"}}, "/pets/{petId}"),
    "a name at the start": ({"/films": {"db_name": "films"}, "/_up": 0}, "/_up /{db_name}"),
}


@pytest.mark.parametrize(("answers", "templates"), CASES.values(), ids=CASES)
def test_templates(answers, templates):
    contract = learned(*(entry(path, answer=answer or NO_BODY) for path, answer in answers.items()))
    assert list(contract["paths"]) == templates.split()


def test_a_custom_method_stays():
    assert list(learned(entry("/jobs/12:cancel", "POST"))["paths"]) == ["/jobs/{job_id}:cancel"]


@pytest.mark.parametrize(
    "naming",
    [
        entry("/users?login=marlow"),
        entry("/login", "POST", sent="username=marlow", headers={"content-type": FORM}),
    ],
    ids=["query", "form"],
)
def test_a_name_in_a_query_or_a_form_is_a_value(naming):
    assert "marlow" not in str(learned(naming, entry("/profile/marlow")))


def test_a_password_in_a_path_is_a_value():
    call = entry("/check/ada/letmein", headers={"authorization": "Basic YWRhOmxldG1laW4="})
    assert "letmein" not in str(learned(call))


def test_a_stated_template_holds_for_the_paths_under_it():
    calls = entry("/config/editor"), entry("/config/shell/keys/4"), entry("/config/2024"), entry("/blob/a/b")
    paths = learned(*calls, templates=["/config/{section}", "/config/2024", "/blob/{key+}"])["paths"]
    assert list(paths) == [
        "/blob/{key}",
        "/config/2024",
        "/config/{section}",
        "/config/{section}/keys/{key_id}",
    ]
    assert paths["/blob/{key}"]["parameters"][0]["x-multi-segment"]


def test_a_crowd_of_words_is_a_variable():
    contract, notes = draft(*(entry(f"/go/{word}") for word in [*WORDS, "search"]))
    assert list(contract["paths"]) == ["/go/search", "/go/{go_id}"]
    assert "--template" in notes[-1]


def test_memory_does_not_follow_a_crowd():
    def size(words):
        tree = PathTree()
        for word in words:
            tree.add(["go", word], "GET", SeenCalls(), None)
        return len(pickle.dumps(tree))

    assert size(WORDS) < size(WORDS[:10])


def test_a_scanner_hides_no_status():
    calls = (
        entry("/books/1"),
        entry("/books/2", status=404),
        *(entry(f"/{word}", status=404) for word in WORDS),
    )
    contract = learned(*calls)
    assert list(contract["paths"]) == ["/books/{book_id}"]
    assert not judge(contract, *calls).failures
