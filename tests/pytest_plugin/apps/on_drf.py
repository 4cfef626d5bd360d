"""A Django REST framework project whose contract, from drf-spectacular, has its prefix trimmed."""

# ruff: noqa: E402
import django
from django.conf import settings

settings.configure(
    ROOT_URLCONF=__name__,
    ALLOWED_HOSTS=["*"],
    SECRET_KEY="sample",
    INSTALLED_APPS=["django.contrib.auth", "django.contrib.contenttypes"],
    MIDDLEWARE=["django.middleware.common.CommonMiddleware"],
    REST_FRAMEWORK={"DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema"},
    SPECTACULAR_SETTINGS={"SCHEMA_PATH_PREFIX": "/api", "SCHEMA_PATH_PREFIX_TRIM": True},
)
django.setup()

from django.http import HttpResponse
from django.urls import include, path
from drf_spectacular.utils import extend_schema
from rest_framework import decorators, response, routers, serializers, test, viewsets


class PotSerializer(serializers.Serializer):
    size = serializers.IntegerField()


class Pots(viewsets.GenericViewSet):
    serializer_class = PotSerializer

    def retrieve(self, request, pk, format=None):
        return response.Response({"size": "big" if pk == "2" else 3})

    @extend_schema(exclude=True)
    @decorators.action(detail=False)
    def export(self, request):
        return response.Response("a file")


router = routers.DefaultRouter()
router.register("pots", Pots, "pot")
urlpatterns = [path("api/", include(router.urls)), path("healthz", lambda request: HttpResponse())]
client = test.APIClient()


def test_sound():
    assert client.get("/api/pots/1/").status_code == 200


def test_drifted():
    client.get("/api/pots/2/")


def test_left_out():
    paths = "/api/pots/export/", "/api/", "/api/pots/1.json", "/healthz", "/api/pots/1"
    assert [client.get(path).status_code for path in paths] == [200, 200, 200, 200, 301]
    assert client.options("/api/pots/1/").status_code == 200
