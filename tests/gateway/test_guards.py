import pytest

from allotter.client.gateway.limits import BODY_BYTES
from allotter_services.gateway.guards import is_loopback
from tests.gateway.stack import refusal

TICK = {"type": "allotter.clock.tick"}
COMMANDS = "/v1/pools/main/commands"
JSON = {"Content-Type": "application/json"}


@pytest.mark.parametrize("host", ["127.0.0.1", "127.8.0.1", "::1", "localhost", "LOCALHOST"])
def test_these_are_loopback(host):
    assert is_loopback(host)


@pytest.mark.parametrize("host", ["", "0.0.0.0", "::", "192.0.2.1", "localhost.example", "127.0.0.1.example"])
def test_these_are_not_loopback(host):
    assert not is_loopback(host)


@pytest.mark.parametrize("host", ["rebound.example", "localhost.example:80", "127.0.0.1.example", "[", ""])
def test_a_gateway_without_tokens_ignores_a_name_that_was_pointed_at_it(open_gateway, host):
    caller, headers = open_gateway.as_(), {"Host": host, "Origin": f"http://{host}"}
    assert refusal(caller.get("/v1/pools", headers=headers)) == (403, "foreign_host")
    assert refusal(caller.post(COMMANDS, json=TICK, headers=headers)) == (403, "foreign_host")


@pytest.mark.parametrize("host", ["localhost:8080", "[::1]:8080", "127.0.0.1"])
def test_a_gateway_without_tokens_lets_a_local_caller_administer(open_gateway, host):
    response = open_gateway.as_().post(COMMANDS, json=TICK, headers={"Host": host, "Origin": f"http://{host}"})
    assert response.json()["causesource"] == "/gateway/anonymous"


def test_a_gateway_with_tokens_serves_its_own_page_behind_a_proxy(gateway):
    headers = {"Host": "gateway:8080", "Origin": "https://allotter.example", "Sec-Fetch-Site": "same-origin"}
    assert gateway.as_("ops").post(COMMANDS, json=TICK, headers=headers).status_code == 200


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_another_origin_cannot_submit(gateway, open_gateway, headers):
    for caller in (open_gateway.as_(), gateway.as_("ops")):
        assert refusal(caller.post(COMMANDS, json=TICK, headers=headers)) == (403, "foreign_origin")
        assert "access-control-allow-origin" not in caller.options(COMMANDS, headers=headers).headers


@pytest.mark.parametrize("media_type", ["text/plain", "application/x-www-form-urlencoded", ""])
def test_what_a_form_can_send_is_not_a_command(open_gateway, media_type):
    body, headers = b'{"type": "allotter.clock.tick"}', {"Content-Type": media_type}
    assert refusal(open_gateway.as_().post(COMMANDS, content=body, headers=headers)) == (415, "not_json")


@pytest.mark.parametrize("send", [bytes, lambda body: iter([body])], ids=["with a length", "in chunks"])
def test_a_body_is_taken_up_to_the_limit_and_no_further(open_gateway, send):
    caller, body = open_gateway.as_(), b'{"type": "allotter.clock.tick"}'.ljust(BODY_BYTES)
    assert caller.post(COMMANDS, content=send(body), headers=JSON).status_code == 200
    assert refusal(caller.post(COMMANDS, content=send(body + b" "), headers=JSON)) == (413, "too_large")
