"""What `make browsers` adds to the dashboard's tests: checks that take long, or need more programs."""

import os
import socket
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from allotter.kafka import create_pool
from allotter_services.local.child import Child
from allotter_services.local.ports import LOOPBACK, claim_port
from tests.gateway.browsing import DESKTOP, MARKUP, PHONE, watched_page
from tests.gateway.stack import Gateway, paused, token_of
from tests.gateway.test_reloading import issue
from tests.support.pools import run_apart
from tests.support.programs import installed
from tests.support.services import Services
from tests.support.waiting import wait_until

AXE_TAGS = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
RUN_AXE = """async (tags) => (await axe.run({ runOnly: tags })).violations.flatMap(({ id, nodes }) =>
  nodes.map((node) => `${id}: ${node.html.slice(0, 120)}: ${node.failureSummary.slice(0, 240)}`))"""
# Each address, and something that is there once it has loaded.
SCREENS = [
    ("", "#activity .decision"),
    ("view=work", "#work .name"),
    ("view=hosts", ".tile"),
    ("view=queues", "#usage svg"),
    ("view=calendar", "#calendar .track"),
    ("booking=paper", "#details dd"),
    ("host=n1", "#history li"),
    ("allocation=half", "#history li"),
    (f"allocation={MARKUP}", "#history li"),
    ("free=gpu&model=T4", "#details tbody tr"),
]
NGINX = """
user root;  # ignored unless root runs it, when the default names a group that Debian lacks
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen {address} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /cluster/ {{ proxy_pass {gateway}/; }}
  }}
}}
"""


@pytest.mark.parametrize(("viewport", "scheme"), [(DESKTOP, "light"), (DESKTOP, "dark"), (PHONE, "light")])
def test_axe_finds_no_violation(browser, open_gateway, gateway, shown, viewport, scheme):
    axe = Path(os.environ["ALLOTTER_TEST_AXE"]).read_text()
    with watched_page(browser, viewport=viewport, color_scheme=scheme) as page:

        def violations(screen, loaded):
            expect(page.locator(loaded).first).to_be_visible()
            page.evaluate(f"() => {{ {axe} }}")
            return [f"{screen}: {fault}" for fault in page.evaluate(RUN_AXE, AXE_TAGS)]

        found = []
        for screen, loaded in SCREENS:
            page.goto(f"{open_gateway.url}/?pool=shown&{screen}")
            found += violations(screen, loaded)
        page.get_by_role("button", name="Close").click()
        page.get_by_role("combobox", name="Search").fill("n")
        found += violations("search", "#search-results li")
        page.goto(gateway.url)
        found += violations("sign-in", "#sign-in")
        page.get_by_role("button", name="Sign in").evaluate("(button) => button.replaceChildren()")
        assert any("button-name" in fault for fault in violations("spoilt", "#sign-in")), "axe sees nothing"
    assert not found, "\n".join(found)


def test_it_works_behind_a_proxy_with_tls_and_a_path_of_its_own(browser, gateway, shown, tmp_path):
    issue(tmp_path)
    port = claim_port()
    configuration = NGINX.format(address=f"{LOOPBACK}:{port}", gateway=gateway.url)
    (tmp_path / "nginx.conf").write_text(configuration)
    command = [str(installed("nginx", "nginx")), "-p", str(tmp_path), "-c", "nginx.conf", "-e", "stderr"]
    with (
        Child("nginx", command, tmp_path / "nginx.log") as proxy,
        watched_page(browser, ignore_https_errors=True) as page,
    ):
        proxy.wait_until(lambda: listens(port))
        page.goto(f"https://{LOOPBACK}:{port}/cluster/?pool=shown")
        page.get_by_label("Token", exact=True).fill(token_of("reader"))
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("#freshness")).to_contain_text("Live")
        shown.decide("host.configure", name="n2", traits=["proxied"])
        expect(page.locator("#activity li").first).to_contain_text("configuredn2")
        page.locator("#waiting h3 a").first.click()
        page.get_by_role("button", name="Ask the allocator").click()
        expect(page.locator("#details")).to_contain_text("waiting in its queue")
        assert page.url.startswith(f"https://{LOOPBACK}:{port}/cluster/?pool=shown&allocation=")


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


@pytest.fixture
def own(settings, tmp_path):
    """Services that a test may stop, with a gateway whose pool has the host `old`."""
    run_apart(create_pool(settings))
    with Services(settings, tmp_path) as services:
        services.allocator, services.projector = services.start("allocator"), services.start("projector")
        services.gateway = Gateway(services).ready()
        services.ops = services.gateway.as_(pool=settings.pool)
        wait_until(lambda: services.ops.decide("inventory.update", name="old", resources={"gpu": 1}))
        yield services


def test_it_is_not_live_while_the_allocator_or_the_projector_is_paused(page, own):
    page.goto(own.gateway.url)
    pill = page.locator("#freshness")
    expect(pill).to_contain_text("Live")
    latest = own.ops.view("position")["sequence"]
    with paused(own.allocator):
        expect(pill).to_have_text("No allocator")
    assert own.ops.view("position")["sequence"] - latest <= 1, "watching a quiet pool wrote to its log"
    expect(pill).to_contain_text("Live")
    with paused(own.projector):
        expect(pill).to_contain_text("Stale for")
    expect(pill).to_contain_text("Live")


def test_it_says_when_commands_go_unanswered(page, own):
    page.goto(own.gateway.url)
    pill = page.locator("#freshness")
    expect(pill).to_contain_text("Live")
    with paused(*psutil.Process(own.allocator.pid).children()):  # which decide, while their parent stays in the group
        own.ops.post(f"{own.ops.root}/batch", json=[{"type": "allotter.clock.tick"}])
        expect(pill).to_have_text("Not deciding")
    expect(pill).to_contain_text("Live")


@pytest.mark.parametrize("ticks", [0, 10], ids=["a longer log", "a shorter log"])
def test_nothing_of_a_pool_stays_once_it_is_made_anew(page, own, settings, cli, ticks):
    for _ in range(ticks):
        own.ops.decide("clock.tick")
    page.goto(own.gateway.url)
    for panel in ("#activity", "#map"):
        expect(page.locator(panel)).to_contain_text("old")
    own.allocator.stop()
    cli("pool", "delete", settings.pool, "--yes")
    run_apart(create_pool(settings))
    own.start("allocator")
    for name in ("new-1", "new-2", "new-3"):
        wait_until(lambda name=name: own.ops.decide("inventory.update", name=name, resources={"gpu": 1}))
    expect(page.locator(".tile")).to_have_text(["new-1", "new-2", "new-3"])
    expect(page.locator("#activity b")).to_have_text(["new-3", "new-2", "new-1"])
    expect(page.locator("#freshness")).to_contain_text("Live")
