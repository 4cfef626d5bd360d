"""Every app that the tests call is held to a snapshot, or the run says that it is not."""

import json

import pytest

UPDATE, MAIN, SECOND = (
    "--wireproof-update-snapshot",
    "--wireproof-snapshot=a.json",
    "--wireproof-snapshot=b.yaml",
)
FACTORY = """
import fastapi, pydantic
from fastapi.testclient import TestClient

def pottery(field="size", paths=("/pots", "/kilns"), **options):
    api = fastapi.FastAPI(**options)
    model = pydantic.create_model("Pot", **{field: (int, ...)})
    for path in paths:
        api.get(path, response_model=model)(lambda: {field: 1})
    return api
"""


def two_versions(suite, second=""):
    suite.write(
        "test_a.py",
        f"""{FACTORY}
outer = fastapi.FastAPI()
outer.mount("/v1", pottery())
outer.mount("/v2", pottery({second}))

def test_one(): TestClient(outer).get("/v1/pots"), TestClient(outer).get("/v1/kilns")
def test_two(): TestClient(outer).get("/v2/pots")
def test_nowhere(): [TestClient(outer).get(path) for path in ("/docs", "/users", "/orders", "/items")]
""",
    )


def test_each_mounted_app_needs_a_snapshot_of_its_own(suite):
    two_versions(suite)
    assert suite.run(MAIN, UPDATE) == 4
    assert suite.run(MAIN) == 4
    assert "no snapshot for the app 'FastAPI 0.1.0' at /v2" in suite.output, suite.output
    assert "test_a.py::test_two calls" in suite.output
    assert suite.run(SECOND, MAIN, UPDATE) == 0, suite.output
    assert suite.read("a.json")["servers"] == [{"url": "/v1"}]
    for file in suite.folder / "a.json", suite.folder / "b.yaml":  # as git checks them out on Windows
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert suite.run(MAIN, SECOND) == 0 and suite.output.count("is up to date") == 2, suite.output

    two_versions(suite, "'volume'")
    for selection in ("-n", "2"), ("-k", "two"):
        assert suite.run(MAIN, SECOND, *selection) == 1
        assert "breaks clients of b.yaml" in suite.output and "clients of a.json" not in suite.output
    assert suite.run(MAIN, SECOND, "-k", "one") == 0 and "b.yaml was skipped" in suite.output


def test_picked_tests_do_not_pass_an_app_that_has_moved_every_path(suite):
    test = FACTORY + "def test_it(): TestClient(pottery(paths=[PATH])).get(PATH)"
    suite.write("test_a.py", test.replace("PATH", "'/pots'"))
    assert suite.run(MAIN, UPDATE) == 0, suite.output
    suite.write("test_a.py", test.replace("PATH", "'/v2/pots'"))
    assert (suite.run(MAIN), suite.run(MAIN, "test_a.py"), suite.run(MAIN, UPDATE, "test_a.py")) == (1, 4, 4)
    assert list(suite.read("a.json")["paths"]) == ["/pots"]


def test_the_variants_of_a_factorys_app_share_its_snapshot(suite):
    suite.write(
        "test_a.py",
        f"""{FACTORY}
def test_whole(): [TestClient(pottery()).get(path) for path in ("/pots", "/kilns")]
def test_fewer(): TestClient(pottery(paths=["/pots"])).get("/pots")
def test_more(): TestClient(pottery(paths=["/pots", "/kilns", "/debug"])).get("/debug")
def test_proxied(): TestClient(pottery(), root_path="/api").get("/api/pots")
""",
    )
    assert suite.run(MAIN, UPDATE) == 0, suite.output
    assert list(suite.read("a.json")["paths"]) == ["/kilns", "/pots"]
    assert "no snapshot has the routes added" in suite.output
    assert suite.run(MAIN, "-k", "proxied") == 0 and "a.json is up to date" in suite.output, suite.output


def test_a_route_of_several_methods_gives_the_same_bytes_in_every_process(suite):
    written = set()
    for order in ["GET", "PUT"], ["PUT", "GET"]:
        suite.write(
            "test_a.py",
            f"""{FACTORY}
def name(route): return "pots_" + {order}[0].lower()  # as the order of a set may have it
api = fastapi.FastAPI(generate_unique_id_function=name)
api.api_route("/pots", methods={order}, response_model=int)(lambda: 1)
def test_it(): TestClient(api).get("/pots")
""",
        )
        assert suite.run(MAIN, UPDATE) == 0, suite.output
        written.add((suite.folder / "a.json").read_bytes())
    assert len(written) == 1


def test_a_file_that_is_no_contract_is_refused_as_a_snapshot(suite):
    suite.write("a.json", '<<<<<<< HEAD\n{"openapi"')
    assert suite.run(MAIN) == 4 and "a.json is not a contract" in suite.output


def test_a_finding_in_two_mounted_apps_names_the_tests_of_both(suite):
    suite.write(
        "test_a.py",
        f"""{FACTORY}
import litestar, litestar.testing

api = fastapi.FastAPI()
api.get("/pots", response_model=int)(lambda: fastapi.responses.JSONResponse("big"))

@litestar.asgi("/old", is_mount=True, copy_scope=True)
async def mounted(scope: dict, receive: object, send: object) -> None:
    await api(scope | {{"path": scope["path"].rstrip("/")}}, receive, send)

def test_alone(): TestClient(api).get("/pots")
def test_mounted(): litestar.testing.TestClient(litestar.Litestar([mounted])).get("/old/pots")
""",
    )
    assert suite.run("--wireproof", "--wireproof-report=json=r.json") == 1
    [found] = [found for found in suite.read("r.json")["findings"] if found["verdict"] == "FAIL"]
    assert (found["rule"], [seen["entry"] for seen in found["evidence"]]) == ("RS-005", [0, 1])


DRF = """
import django
from django.conf import settings

settings.configure(
    ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="sample", SPECTACULAR_SETTINGS={spectacular},
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    REST_FRAMEWORK={{"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema", **{rest}}},
)
django.setup()
from django.urls import include, path
from rest_framework import generics, response, serializers, test

class OldSerializer(serializers.Serializer): size = serializers.IntegerField()
class NewSerializer(serializers.Serializer): volume = serializers.IntegerField()

class Pot(generics.GenericAPIView):
    def get_serializer_class(self):
        return NewSerializer if getattr(self.request, "version", None) == "v2" else OldSerializer
    def get(self, request, pk, **_):
        return response.Response({{"volume" if request.version == "v2" else "size": "big" if pk == 2 else 3}})

pots = [path("pots/<int:pk>/", Pot.as_view())]
urlpatterns = {urls}

def call(version, pk):
    accept = {accept!r}.format(version)
    url = {url!r}.format(version) + f"pots/{{pk}}/"
    assert test.APIClient().get(url, HTTP_ACCEPT=accept).status_code == 200

def test_old(): call("v1", 1)
def test_new(): call("v2", 1)
def test_drifted(): call("v2", 2)
"""
TRIM = {"SCHEMA_PATH_PREFIX": "/api(/v[0-9])?", "SCHEMA_PATH_PREFIX_TRIM": True}
INSERT = {"SCHEMA_PATH_PREFIX_INSERT": "/pottery"}
PLAIN, BY_PATH = "[path('api/', include(pots))]", "[path('api/<version>/', include(pots))]"
BY_NAMESPACE = "[path(f'api/{name}/', include((pots, 'pots'), name)) for name in ('v1', 'v2')]"


@pytest.mark.parametrize(
    ("spectacular", "versioning", "default", "urls"),
    [
        (INSERT, None, None, PLAIN),
        (INSERT | TRIM, "URLPath", "v1", BY_PATH),
        ({}, "URLPath", None, BY_PATH),
        (TRIM, "Namespace", "v1", BY_NAMESPACE),
        ({}, "AcceptHeader", "v1", PLAIN),
    ],
)
def test_drf_is_judged_under_any_prefix_and_by_each_version(suite, spectacular, versioning, default, urls):
    scheme = versioning and f"rest_framework.versioning.{versioning}Versioning"
    suite.write(
        "test_a.py",
        DRF.format(
            spectacular=spectacular,
            rest={"DEFAULT_VERSIONING_CLASS": scheme, "DEFAULT_VERSION": default},
            urls=urls,
            url="/api/" if urls == PLAIN else "/api/{}/",
            accept="application/json; version={}" if versioning == "AcceptHeader" else "*/*",
        ),
    )
    snapshots = (MAIN, SECOND) if versioning else (MAIN,)
    status = suite.run(*snapshots, UPDATE, "--wireproof-report=json=r.json")
    assert (status, list(suite.problems)) == (1, ["test_drifted"]), suite.output
    report = suite.read("r.json")
    assert [found["rule"] for found in report["findings"] if found["verdict"] == "FAIL"] == ["RS-005"]
    assert report["coverage"]["exchanges"]["judged"] == 3, json.dumps(report["coverage"])
    assert suite.output.count("wrote the contract") == len(snapshots) and "no snapshot" not in suite.output


@pytest.mark.parametrize(
    ("flag", "named"),
    [
        ("--wireproof-fail-on=regressions", "--wireproof-fail-on regressions needs a --wireproof-baseline"),
        ("--wireproof-server=nowhere", "--wireproof-server takes"),
        ("--wireproof-report=json=openapi.yaml", "--wireproof-report would"),
        ("--wireproof-write-baseline=openapi.yaml", "--wireproof-write-baseline leaves"),
    ],
)
def test_an_error_names_pytests_flags(suite, flag, named):
    assert suite.run("--wireproof=openapi.yaml", flag) == 4
    assert named in suite.output
