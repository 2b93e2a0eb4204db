import pytest

from allotter.commands import COMMANDS
from tests.gateway.stack import refusal, token_of

PROBES = {"/healthz", "/readyz"}
CPU = {"cpu": 1}
ADMINISTRATIVE = {
    "pool.configure": {"profiles": {"mine": {"queue": "prod"}}},
    "queue.configure": {"name": "research.vision", "limit": {"gpu": None}},
    "clock.tick": {},
    "inventory.update": {"name": "n9"},
    "inventory.remove": {"name": "n1"},
    "host.configure": {"name": "n1"},
    "host.drain": {"name": "n1"},
    "host.resume": {"name": "n1"},
    "reservation.create": {"name": "r", "host": "n1", "role": "lab", "resources": CPU},
    "reservation.delete": {"name": "r"},
    "maintenance.create": {"name": "m", "where": {}, "starts_at": "2036-01-01", "ends_at": "2036-01-02"},
    "maintenance.delete": {"name": "m"},
    "allocation.adopt": {
        "name": "a",
        "queue": "research.vision",
        "members": [{"host": "n1", "claims": [{"provider": "n1", "resources": CPU}]}],
    },
}
FOR_LEADS = ["booking.create", "booking.delete"]  # test_calendar.py has these
FOR_SUBMITTERS = ["allocation.request", "allocation.renew", "allocation.release", "request.dry_run"]


@pytest.fixture(scope="module")
def routes(gateway):
    paths = gateway.as_().get("/openapi.json").json()["paths"]
    found = [(method, path.format(pool="main", name="n1")) for path in paths for method in paths[path]]
    assert len(found) >= 20
    return [(method, path) for method, path in found if path not in PROBES]


@pytest.fixture(scope="module")
def profiles(gateway):
    ops = gateway.as_("ops")
    profiles = {
        "in-prod": {"queue": "prod", "resources": CPU},
        "as-ads": {"queue": "research.vision", "role": "ads", "resources": CPU},
        "in-speech": {"queue": "research.speech", "role": "lab/x", "user": "carol", "resources": CPU},
    }
    ops.view("capacity", at_least=ops.decide("pool.configure", profiles=profiles)["id"])


@pytest.mark.parametrize(
    ("authorization", "code"),
    [
        (None, "no_token"),
        (f"Basic {token_of('ops')}", "no_token"),
        (f"Bearer {token_of('nobody')}", "unknown_token"),
        ("Bearer é".encode(), "unknown_token"),
    ],
)
def test_every_route_refuses_a_caller_without_a_known_token(gateway, routes, authorization, code):
    caller, headers = gateway.as_(), {"Authorization": authorization} if authorization else {}
    for method, path in routes:
        response = caller.request(method, path, headers=headers)
        assert (path, *refusal(response), response.headers["WWW-Authenticate"]) == (path, 401, code, "Bearer")


def test_every_route_of_a_pool_refuses_the_token_of_another_pool(gateway, routes):
    outsider = gateway.as_("outsider")
    answered = {path: outsider.request(method, path).status_code for method, path in routes}
    assert answered == {path: 403 if path.startswith("/v1/pools/") else 200 for _, path in routes}
    assert outsider.get("/v1/pools").json() == {"items": ["other"]}
    assert outsider.get("/v1/me").json()["default_pool"] == "other"


@pytest.mark.parametrize("path", [*sorted(PROBES), "/", "/dashboard/main.js", "/openapi.json"])
def test_what_holds_no_data_needs_no_token(gateway, path):
    assert gateway.as_().get(path).status_code == 200


def test_an_agent_reads_nothing_but_its_own_name(gateway, routes):
    agent = gateway.as_("agent")
    answered = {path: agent.get(path).status_code for method, path in routes if method == "get"}
    assert answered == {path: 200 if path == "/v1/me" else 403 for path in answered}
    for kind in [*FOR_SUBMITTERS, "request.explain"]:
        assert refusal(agent.submit(kind, name="a")) == (403, "forbidden")


def test_an_agent_reports_only_its_own_host(gateway):
    agent = gateway.as_("agent", "tenants")
    assert agent.decide("inventory.update", name="reported")["type"] == "allotter.inventory.updated"
    for report in ({"name": "n1", "replace": True}, {"name": "reported", "shared_with": {}}):
        assert refusal(agent.submit("inventory.update", **report)) == (403, "forbidden")
    assert refusal(agent.submit("inventory.remove", name="reported")) == (403, "forbidden")


def test_a_token_with_one_queue_need_not_name_it(gateway, name):
    assert gateway.as_("solo").decide("allocation.request", name=name, resources=CPU)["data"]["queue"] == "prod"


def test_a_token_in_a_url_opens_nothing_and_no_token_is_logged(gateway):
    token = token_of("ops")
    assert gateway.as_().get("/v1/pools", params={"token": token, "access_token": token}).status_code == 401
    gateway.as_("ops").decide("clock.tick")
    assert '"caller":"ops"' in gateway.child.output()
    assert token_of("") not in gateway.child.output() + gateway.as_("reader").get("/metrics").text


def test_these_tests_cover_every_command():
    assert {f"allotter.{kind}" for kind in [*ADMINISTRATIVE, *FOR_LEADS, *FOR_SUBMITTERS, "request.explain"]} == set(
        COMMANDS
    )


@pytest.mark.parametrize("caller", ["reader", "alice", "chief", "agent"])
def test_only_an_administrator_configures_reserves_or_adopts(gateway, caller):
    for kind, data in ADMINISTRATIVE.items():
        assert (kind, *refusal(gateway.as_(caller).submit(kind, **data))) == (kind, 403, "forbidden")


@pytest.mark.parametrize("kind", FOR_SUBMITTERS)
def test_a_reader_submits_nothing(gateway, kind):
    assert refusal(gateway.as_("reader").submit(kind, name="a")) == (403, "forbidden")


@pytest.mark.usefixtures("profiles")
@pytest.mark.parametrize(
    "terms",
    [
        {"queue": "default"},
        {"queue": "prod"},
        {"queue": "research-ops"},
        {"queue": "research.vision", "role": "ads"},
        {"queue": "research.vision", "role": "labs"},
        {"queue": "research.vision", "user": "bob"},
        {"profile": "in-prod"},
        {"profile": "in-prod", "queue": None},
        {"profile": "as-ads"},
        {"profile": "as-ads", "queue": "research.speech"},
    ],
    ids=str,
)
def test_a_submitter_cannot_request_or_try_beyond_its_queues_and_roles(gateway, terms):
    alice, request = gateway.as_("alice"), {"name": "beyond", "resources": CPU, **terms}
    assert refusal(alice.submit("allocation.request", **request)) == (403, "forbidden")
    assert refusal(alice.submit("request.dry_run", **request)) == (403, "forbidden")
    assert refusal(alice.post(f"{alice.root}/dry-run", json=request)) == (403, "forbidden")


@pytest.mark.usefixtures("profiles")
def test_a_profile_supplies_an_allowed_queue_and_role_but_not_the_user(gateway, name):
    data = gateway.as_("alice").decide("allocation.request", name=name, profile="in-speech")["data"]
    assert (data["queue"], data["request"]["role"], data["request"]["user"]) == ("research.speech", "lab/x", "alice")


@pytest.mark.usefixtures("profiles")
def test_asking_for_no_role_overrides_the_role_of_a_profile(gateway, name):
    grant = gateway.as_("alice").decide("allocation.request", name=name, profile="as-ads", role="*")
    assert grant["type"] == "allotter.allocation.granted"
    assert grant["data"]["request"].get("role", "*") == "*"


def test_a_portal_may_name_its_users(gateway, name):
    grant = gateway.as_("portal").decide("allocation.request", name=name, resources=CPU, user="carol")
    assert (grant["data"]["owner"], grant["data"]["request"]["user"]) == ("/gateway/portal", "carol")


def test_a_submitter_releases_and_renews_only_what_it_submitted(gateway, name):
    alice, bob = gateway.as_("alice"), gateway.as_("bob")
    grant = alice.decide("allocation.request", name=name, queue="research.vision", resources=CPU, lease="1h")
    for kind in ("allocation.release", "allocation.renew"):
        for guard in (
            {},
            {"if_owner": None},
            {"if_owner": "/gateway/alice"},
            {"if_id": grant["data"]["allocation_id"]},
        ):
            assert refusal(bob.submit(kind, name=name, **guard)) == (403, "forbidden")
    assert alice.decide("allocation.renew", name=name)["type"] == "allotter.allocation.renewed"
    assert alice.decide("allocation.release", name=name)["type"] == "allotter.allocation.released"


def request_all(gateway, name, **queues):
    """The names of a request of each of these callers."""
    for caller, queue in queues.items():
        gateway.as_(caller).decide("allocation.request", name=f"{name}-{caller}", queue=queue, resources=CPU)
    return [f"{name}-{caller}" for caller in queues]


def live(gateway, names):
    return [name for name in names if gateway.as_("ops").submit("request.explain", name=name).is_success]


def test_a_release_of_several_names_is_refused_whole_if_one_is_someone_elses(gateway, name):
    own, others = request_all(gateway, name, bob="default", alice="research.vision")
    bob = gateway.as_("bob")
    for guard in ({}, {"if_owner": "/gateway/bob"}, {"if_owner": "/gateway/alice"}):
        assert refusal(bob.submit("allocation.release", names=[own, others], **guard)) == (403, "forbidden")
    assert live(gateway, [own, others]) == [own, others]
    bob.decide("allocation.release", names=[own, "gone"])
    assert live(gateway, [own, others]) == [others]


def test_a_lead_releases_the_work_of_its_team_and_of_no_other(gateway, name):
    team = request_all(gateway, name, alice="research.speech", bob="research.vision", chief="research.vision")
    [outside] = request_all(gateway, name, solo="prod")
    chief = gateway.as_("chief")
    for release in ({"name": outside}, {"name": outside, "if_owner": "/gateway/solo"}, {"names": [*team, outside]}):
        assert refusal(chief.submit("allocation.release", **release)) == (403, "forbidden")
    assert refusal(chief.submit("allocation.renew", name=team[0])) == (403, "forbidden")
    assert chief.decide("allocation.release", name=team[0], if_id="1")["type"] == "allotter.command.ignored"
    assert live(gateway, team) == team
    assert chief.decide("allocation.release", name=team[0])["type"] == "allotter.allocation.released"
    chief.decide("allocation.release", names=team)
    assert live(gateway, [*team, outside]) == [outside]


def test_a_batch_has_the_same_limits_and_is_refused_whole(gateway, name):
    [others] = request_all(gateway, name, solo="prod")
    bob = gateway.as_("bob")
    request = {"type": "allotter.allocation.request", "data": {"name": name, "resources": CPU}}
    for wrong, status in (({"type": "allotter.clock.tick"}, 403), ({"type": "allotter.clock.tock"}, 422), (7, 422)):
        response = bob.post(f"{bob.root}/batch", json=[request, wrong])
        assert (response.status_code, response.json()["index"]) == (status, 1)
    assert refusal(bob.post(f"{bob.root}/batch", json=[request] * 1001)) == (413, "too_large")
    assert live(gateway, [name]) == []
    release = {"type": "allotter.allocation.release", "data": {"name": others}}
    assert bob.post(f"{bob.root}/batch", json=[request, release]).status_code == 202
    assert live(gateway, [name, others]) == [name, others]


def test_only_the_owner_withdraws_a_request_that_waits(gateway, name):
    alice, bob = gateway.as_("alice"), gateway.as_("bob")
    bob.decide("allocation.request", name=name, resources={"cpu": 5000}, lease="1h")
    assert refusal(alice.submit("allocation.release", name=name)) == (403, "forbidden")
    assert bob.submit("allocation.renew", name=name).status_code == 409
    assert bob.decide("allocation.release", name=name)["type"] == "allotter.allocation.released"


def test_work_that_is_gone_is_not_called_someone_elses(gateway, name):
    alice, bob = gateway.as_("alice"), gateway.as_("bob")
    ignored = bob.decide("allocation.release", name, name=name)
    assert ignored["type"] == "allotter.command.ignored"
    alice.decide("allocation.request", name=name, queue="research.vision", resources=CPU)
    assert bob.decide("allocation.release", name, name=name) == ignored
    assert bob.decide("allocation.release", name=name, if_id=ignored["id"])["type"] == "allotter.command.ignored"


def test_every_route_refuses_a_query_parameter_that_it_would_ignore(gateway, routes):
    for method, path in [*routes, *(("get", path) for path in PROBES)]:
        response = gateway.as_("ops").request(method, path, params={"qeue": "prod"})
        assert (path, *refusal(response)) == (path, 422, "invalid")
        assert response.json()["message"].startswith("'qeue': unknown query parameter")
    twice = gateway.as_("ops").get("/v1/pools/main/hosts?limit=1&limit=2")
    assert (twice.status_code, twice.json()["message"]) == (422, "limit: is given twice")


def test_an_administrator_releases_anything_and_the_log_says_who_did(gateway, name):
    gateway.as_("bob").decide("allocation.request", name=name, resources=CPU)
    release = gateway.as_("ops").decide("allocation.release", name=name)
    assert (release["causesource"], release["data"]["owner"]) == ("/gateway/ops", "/gateway/bob")


def test_a_caller_cannot_choose_its_source(gateway):
    bob = gateway.as_("bob")
    event = {"type": "allotter.allocation.release", "source": "/gateway/alice", "data": {"name": "a"}}
    response = bob.post(f"{bob.root}/commands", json=event)
    assert response.status_code == 422
    assert response.json()["message"].startswith("source: leave it out")
