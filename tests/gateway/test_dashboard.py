import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from allotter import BlockingClient
from tests.gateway.stack import token_of
from tests.support.programs import on_path
from tests.support.waiting import PATIENCE, wait_until

MARKUP = "<img src=x onerror=alert(1)><b>"
HOST = {"cpu": 32, "memory": "256Gi", "gpu": 4, "gpu_memory": "16Gi"}
PIXELS_OF = """colour => {
  const canvas = document.querySelector("canvas");
  const wanted = getComputedStyle(canvas).getPropertyValue(`--${colour}`).slice(1);
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const view = new DataView(data.buffer);
  let found = 0;
  for (let at = 0; at < data.length; at += 4) found += view.getUint32(at) === parseInt(`${wanted}ff`, 16);
  return found;
}"""


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=on_path("chromium", "chromium-browser", "google-chrome"))


@pytest.fixture
def page(browser):
    """A page whose test fails on any error in a script, breach of its policy, or request that leaves the machine."""
    faults = []
    with browser.new_context(viewport={"width": 1440, "height": 900}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message))
        page.on("request", lambda request: urlsplit(request.url).hostname != "127.0.0.1" and faults.append(request))
        yield page
    assert not faults


@pytest.fixture(scope="module")
def shown(gateway):
    """A pool with a stranded host, a shared GPU and a waiting request, and markup in every kind of name."""
    ops = gateway.as_("ops", "shown")
    queues = {"lab": {"guarantee": {"gpu": 6}, "limit": {"gpu": 7}, "queues": {MARKUP: {}}}}
    ops.decide("pool.configure", queues=queues, resource_types={MARKUP: {}})
    ops.decide("inventory.update", name=MARKUP, resources=HOST, labels={MARKUP: MARKUP}, traits=[MARKUP])
    ops.decide("allocation.request", name="hog", queue=f"lab.{MARKUP}", resources={"cpu": 32, "gpu": 1})
    ops.decide("inventory.update", name="n2", resources=HOST | {MARKUP: 1})
    ops.decide("allocation.request", name="half", queue=f"lab.{MARKUP}", resources={"cpu": 1, "gpu": 0.5})
    ops.decide("allocation.request", name=MARKUP, queue=f"lab.{MARKUP}", resources={"cpu": 1, "gpu": 4})
    return ops


@pytest.fixture
def dashboard(page, open_gateway, shown):
    page.goto(f"{open_gateway.url}/?pool=shown")
    expect(page.locator("#counts")).to_have_text("2 hosts · 2 running · 1 waiting")
    return page


def test_it_shows_capacity_queues_and_sharing_and_stranding(dashboard):
    expect(dashboard.locator("#freshness")).to_contain_text("Live")
    expect(dashboard.locator(".card", has_text="gpu_memory")).to_contain_text("24 Gi of 128 Gi")
    expect(dashboard.locator("#queues li").first).to_have_text(re.compile("lab1 waitingguarantee 6 · limit 71.5"))
    expect(dashboard.locator("#map-summary")).to_have_text("2 hosts · 1 shared device · 3 gpu stranded")
    full, shared, stranded = (dashboard.evaluate(PIXELS_OF, colour) for colour in ("full", "shared", "stranded"))
    assert (shared / full, stranded / full) == pytest.approx((0.5, 3), rel=0.05)

    dashboard.get_by_label("Hosts to show").select_option("shared")
    expect(dashboard.locator("#map-summary")).to_have_text("1 host · 1 shared device")
    assert dashboard.evaluate(PIXELS_OF, "stranded") == 0


def test_names_that_hold_markup_show_as_text(dashboard):
    for panel in ("#capacity", "#queues", "#queue-type", "#waiting", "#decisions"):
        expect(dashboard.locator(panel)).to_contain_text(MARKUP)
    expect(dashboard.locator("#map-summary")).to_contain_text("2 hosts")
    dashboard.locator("canvas").hover(position={"x": 5, "y": 25})
    expect(dashboard.locator("#tooltip")).to_contain_text(MARKUP)
    dashboard.locator("canvas").click(position={"x": 5, "y": 25})
    expect(dashboard.locator("#details")).to_contain_text(f"{MARKUP}={MARKUP}")
    expect(dashboard.locator("b, img[src=x]")).to_have_count(0)


def test_a_waiting_request_has_its_reason_and_can_be_explained(dashboard):
    expect(dashboard.locator("#waiting li")).to_contain_text("no_capacity")
    dashboard.get_by_role("button", name="Explain").click()
    expect(dashboard.locator("#details")).to_contain_text("1 of 1 waiting there")


def test_decisions_and_the_map_follow_the_log(dashboard, shown):
    expect(dashboard.locator("#map-summary")).to_contain_text("2 hosts")
    shown.decide("inventory.update", name="newcomer", resources={"cpu": 1})
    expect(dashboard.locator("#decisions")).to_contain_text("inventory updatednewcomer")
    expect(dashboard.locator("#map-summary")).to_contain_text("3 hosts")
    shown.decide("inventory.remove", name="newcomer")
    expect(dashboard.locator("#map-summary")).to_contain_text("2 hosts")


def test_it_says_when_it_is_stale_and_recovers(dashboard):
    dashboard.context.set_offline(True)
    expect(dashboard.locator("#freshness")).to_contain_text("Stale for")
    expect(dashboard.get_by_role("alert")).to_contain_text("the gateway does not answer")
    dashboard.context.set_offline(False)
    expect(dashboard.locator("#freshness")).to_contain_text("Live")


def test_it_asks_for_a_token_and_keeps_it_out_of_urls(page, gateway, shown):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(gateway.url)
    page.get_by_label("Token", exact=True).fill(token_of("nobody"))
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#sign-in")).to_contain_text("does not know that token")
    page.get_by_label("Token", exact=True).fill(token_of("reader"))
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Pool").select_option("shown")
    expect(page.locator("#decisions")).to_contain_text("hog")
    page.get_by_role("button", name="Sign out reader").click()
    expect(page.locator("#sign-in")).to_be_visible()
    assert not [url for url in urls if token_of("") in url]


def test_a_page_on_another_origin_cannot_submit(page, open_gateway):
    page.set_content(f"""
        <form method="post" enctype="text/plain" action="{open_gateway.url}/v1/pools/main/commands">
        <button name='{{"type": "allotter.clock.tick", "id": "' value='"}}'>Send</button></form>""")
    page.get_by_role("button").click()
    expect(page.locator("body")).to_contain_text("foreign_origin")


def test_ten_thousand_hosts_load_once_and_then_only_as_they_change(page, open_gateway, stack_settings):
    reports = ({"name": f"host-{number}", "resources": HOST} for number in range(10_000))
    with BlockingClient(stack_settings, pool="large") as client:
        client.publish({"type": "allotter.inventory.update", "data": report} for report in reports)
    ops = open_gateway.as_(pool="large")
    wait_until(lambda: ops.view("capacity")["hosts"] == 10_000)
    page.goto(f"{open_gateway.url}/?pool=large")
    expect(page.locator("#map-summary")).to_contain_text("10,000 hosts")

    with page.expect_response(re.compile(r"/map\?")) as update:
        ops.decide("allocation.request", name="half", resources={"gpu": 0.5})
    assert len(update.value.json()["items"]) == 1
    expect(page.locator("#map-summary")).to_contain_text("1 shared device")
    assert page.locator("*").count() < 1000
    assert page.locator("canvas").bounding_box()["height"] <= page.locator("#map").bounding_box()["height"] + 1

    page.get_by_label("Find a host").fill("host-9999")
    page.keyboard.press("Enter")
    expect(page.locator("#details")).to_contain_text("host-9999/gpu3")
