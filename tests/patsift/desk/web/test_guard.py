import pytest
from fastapi.testclient import TestClient
from starlette.responses import JSONResponse

from patsift.desk.web.guard import WRONG_PASSWORDS_PER_MINUTE, Guard, access_for
from schemas.errors import InvalidInputError
from schemas.settings import Settings

PASSWORD = "a long 口令 for tests"


async def who(scope, receive, send):
    await JSONResponse(scope.get("user"))(scope, receive, send)


def guarded(address="127.0.0.1", **settings):
    return TestClient(Guard(who, access_for(Settings(**settings), address)), base_url="http://localhost:8750")


@pytest.mark.parametrize("address", ["0.0.0.0", "::", "", "192.0.2.1", "desk.example"])
def test_it_refuses_to_listen_beyond_loopback_without_a_password(address):
    with pytest.raises(InvalidInputError, match="PATSIFT_DESK_PASSWORD"):
        access_for(Settings(), address)


def test_a_name_for_a_proxy_needs_a_password_too():
    with pytest.raises(InvalidInputError, match="PATSIFT_DESK_PASSWORD"):
        access_for(Settings(desk_hosts="desk.example"), "127.0.0.1")


def test_a_short_password_is_refused():
    with pytest.raises(InvalidInputError, match="at least 12"):
        access_for(Settings(desk_password="short"), "0.0.0.0")


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost", 200),
        ("LOCALHOST:1", 200),
        ("[::1]:8750", 200),
        ("127.0.0.1:8750", 200),
        ("other.example", 400),
        ("localhost.other.example", 400),
        ("localhost:1@other.example", 400),
        ("", 400),
    ],
)
def test_only_its_own_names_are_answered(host, status):
    assert guarded().get("/", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://localhost:8750"}, 200),
        ({"Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://localhost:9999"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
    ],
)
def test_writes_from_other_sites_are_refused(headers, status):
    assert guarded().post("/", headers=headers).status_code == status
    assert guarded().get("/", headers=headers).status_code == 200


def test_the_password_is_asked_for_and_the_name_is_passed_on():
    client = guarded("0.0.0.0", desk_password=PASSWORD, desk_hosts="Desk.example:443, b.example")
    assert client.get("/").headers["www-authenticate"].startswith("Basic")
    for authorization in ("Basic !", "Basic é".encode(), "Bearer x"):
        assert client.get("/", headers={"Authorization": authorization}).status_code == 401
    assert client.get("/", auth=("审查员", "wrong")).status_code == 401
    assert client.get("/", auth=("审查员", PASSWORD), headers={"Host": "desk.example"}).json() == "审查员"


def test_guessing_is_slowed(monkeypatch):
    client, now = guarded(desk_password=PASSWORD), [0]
    monkeypatch.setattr("patsift.desk.web.guard.monotonic", lambda: now[0])
    for _ in range(WRONG_PASSWORDS_PER_MINUTE):
        assert client.get("/", auth=("a", "wrong")).status_code == 401
    assert client.get("/", auth=("a", PASSWORD)).status_code == 429
    now[0] = 60
    assert client.get("/", auth=("a", PASSWORD)).status_code == 200


def test_probes_need_neither_password_nor_name():
    assert guarded(desk_password=PASSWORD).get("/readyz", headers={"Host": "pod.example"}).status_code == 200


def test_answers_are_neither_cached_nor_framed():
    headers = guarded().get("/").headers
    assert headers["cache-control"] == "no-store"
    assert "default-src 'none'" in headers["content-security-policy"]
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
