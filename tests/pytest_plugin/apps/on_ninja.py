"""A django-ninja API, called through Django's client and through its own, whole and as one router."""

# ruff: noqa: E402
import asyncio

import django
from django.conf import settings

settings.configure(ROOT_URLCONF=__name__, ALLOWED_HOSTS=["*"], SECRET_KEY="sample")
django.setup()

from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import JsonResponse
from django.test import Client
from django.urls import path
from ninja import File, Form, NinjaAPI, Router, Schema, UploadedFile
from ninja.testing import TestAsyncClient, TestClient


class Pot(Schema):
    size: int


router = Router()


@router.get("/export", include_in_schema=False)
def export(request):
    return "a file"


@router.post("/photos", response=Pot)
def photo(request, size: Form[int], file: File[UploadedFile]):
    return {"size": len(file.read())}


@router.post("/orders", response=Pot)
async def order(request, pot: Pot, copies: int):
    return pot


@router.get("/{int:number}", response=Pot)
def pot(request, number: int):
    return JsonResponse({"size": "big" if number == 2 else 3})


@router.get("/shelves/{path:spot}", response=int)
def shelf(request, spot: str):
    return 1


api = NinjaAPI(auth=lambda request: True)
api.add_router("/pots", router)
urlpatterns = [path("api/", api.urls)]


def test_sound():
    assert Client().get("/api/pots/1").status_code == TestClient(api).get("/pots/1").status_code == 200
    assert Client().get("/api/pots/shelves/top/left").status_code == 200
    files = {"file": SimpleUploadedFile("pot.png", b"four")}
    assert TestClient(router).post("/photos", {"size": "3"}, FILES=files).json() == {"size": 4}
    assert (
        asyncio.run(TestAsyncClient(api).post("/pots/orders?copies=2", json={"size": 3})).status_code == 200
    )


def test_drifted():
    TestClient(router).get("/2")


def test_left_out():
    assert all(Client().get(f"/api/{path}").status_code == 200 for path in ("pots/export", "openapi.json"))
