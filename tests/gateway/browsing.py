"""A browser, and a pool with one of everything to show in it. ALLOTTER_TEST_BROWSER=firefox chooses Firefox."""

import os
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.support.programs import on_path
from tests.support.waiting import PATIENCE

MARKUP = "<img src=x onerror=alert(1)><b>"
HOST = {"cpu": 32, "memory": "256Gi", "gpu": 4, "gpu_memory": "16Gi"}
DESKTOP, PHONE = {"width": 1440, "height": 900}, {"width": 390, "height": 844}


@contextmanager
def launched():
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        if os.environ.get("ALLOTTER_TEST_BROWSER") == "firefox":
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=on_path("firefox-esr", "firefox"))
        else:
            yield playwright.chromium.launch(executable_path=on_path("chromium", "chromium-browser", "google-chrome"))


@contextmanager
def watched_page(browser, **options):
    """A page that fails on any error in a script, breach of its policy, or request that leaves the machine."""
    faults = []
    with browser.new_context(**{"viewport": DESKTOP} | options) as context:
        context.set_default_timeout(PATIENCE * 1000)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog), dialog.dismiss()))
        page.on(
            "console",
            lambda message: "security policy" in message.text.lower().replace("-", " ") and faults.append(message),
        )
        page.on("request", lambda request: urlsplit(request.url).hostname != "127.0.0.1" and faults.append(request))
        yield page
    assert not faults


def period(days):
    """A day that starts so many from now."""
    start = datetime.now(UTC) + timedelta(days=days)
    return {"starts_at": start.isoformat(), "ends_at": (start + timedelta(days=1)).isoformat()}


def furnish(ops):
    """Of 14 GPUs, 5 are free whole. There is markup in every kind of name."""
    lab = {"guarantee": {"gpu": 6, "memory": "16Gi"}, "limit": {"gpu": 7}, "queues": {MARKUP: {}}}
    queues = {"lab": lab, "small": {"limit": {"cpu": 1}}, "default": {}}
    ops.decide("pool.configure", queues=queues, resource_types={MARKUP: {}}, policy={"hold_after": "24h"})
    ops.decide("inventory.update", name=MARKUP, resources=HOST, labels={"model": MARKUP}, traits=[MARKUP])
    ops.decide("inventory.update", name="n1", resources=HOST | {MARKUP: 1}, labels={"model": "T4"})
    ops.decide("inventory.update", name="1-n1", resources=HOST, labels={"model": "T4"})
    vgpus = [{"name": f"vgpu{number}", "resources": {"vgpu": 1}} for number in range(4)]
    cards = [{"name": "card", "resources": {"gpu": 1}, "children": vgpus}, {"name": "kept", "resources": {"gpu": 1}}]
    ops.decide("inventory.update", name="n2", children=cards, labels={"model": "A16"})

    def run(name, host, user, queue, **terms):
        ops.decide("allocation.request", name=name, user=user, queue=queue, where={"hosts": [host]}, **terms)

    run("hog", MARKUP, MARKUP, f"lab.{MARKUP}", resources={"cpu": 32, "gpu": 1, "memory": "100Gi"})
    run(
        "half", "n1", "ann", f"lab.{MARKUP}", resources={"cpu": 1, "gpu": 0.5}, duration="5h", metadata={MARKUP: MARKUP}
    )
    run("quarter", "n1", "bob", "default", resources={"gpu": 0.25})
    run("drained", "1-n1", "bob", "default", resources={"gpu": 1})
    run("desktop", "n2", "bob", "default", resources={"vgpu": 1})
    for host in ("n1", "n2"):
        ops.decide("reservation.create", name=f"on-{host}", host=host, role="<b>", resources={"gpu": 1})
    ops.decide("host.drain", name="1-n1", deadline="10h")
    ops.decide("booking.create", name="paper", resources={"cpu": 1}, where={"hosts": ["n1"]}, **period(days=2))
    ops.decide("maintenance.create", name=MARKUP, where={"hosts": ["n2"]}, **period(days=4))
    last = ops.decide("allocation.request", name=MARKUP, queue="default", resources={"disk": "2Ti"})
    ops.view("capacity", at_least=last["id"])
