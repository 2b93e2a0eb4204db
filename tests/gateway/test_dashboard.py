"""What the dashboard shows, and how it is used."""

import re

import pytest
from playwright.sync_api import expect

from allotter import BlockingClient
from tests.gateway.browsing import HOST, MARKUP, PHONE
from tests.gateway.stack import paused, token_of
from tests.support.waiting import wait_until


def words(text):
    """Matches the text whatever its spaces are, with `...` for anything."""
    return re.compile(".*".join(r"\s*".join(map(re.escape, part.split())) for part in text.split("...")))


def link(within, name):
    return within.get_by_role("link", name=name, exact=True).first


def tile(page, name):
    return page.locator(f".tile[data-name='{name}']")


def test_the_overview_says_what_is_free_and_borrowed(visit):
    page = visit()
    expect(page.locator("#freshness")).to_contain_text("Live")
    expect(page.locator("#free-summary")).to_have_text("5 of 14 gpu")
    card = page.locator(".card", has_text="T4")
    expect(card).to_contain_text(words("2 of 8 free +0.25 in shares · 1 reserved · 3 unavailable"))
    expect(page.locator(".card", has_text="A16")).to_contain_text("0 of 2 free")
    expect(page.locator("#queues li").first).to_contain_text(words("borrows 84 Gi memory · guarantee 6 · limit 7 1.5"))
    expect(page.locator("#waiting")).to_contain_text(words("2 Ti disk"))  # no host has any

    drawn = [("n1", "free", 2), ("n1", "reserved", 1), ("1-n1", "unavailable", 3), (MARKUP, "stranded", 3)]
    for host, colour, bars in drawn:
        expect(tile(page, host).locator(f".devices > .{colour}")).to_have_count(bars)
    page.get_by_label("Hosts to show").select_option("free")
    expect(page.locator(".tile")).to_have_text([MARKUP, "n1"])

    link(card, "1 host").click()
    expect(page.locator("#details tbody tr")).to_have_text([words("n1 2 0.25 ... 31 cpu")])


def test_a_device_leads_to_its_holders_and_they_to_their_users(visit):
    page = visit(host="n1")
    details = page.locator("#details")
    holders = details.locator(".providers > li", has_text="gpu0").locator(".holders li")
    expect(holders).to_have_text([words(f"half ann · lab.{MARKUP} 0.5 gpu"), words("quarter bob · default 0.25 gpu")])

    link(details, "half").click()
    expect(details).to_contain_text(words("User ann ... Owner /gateway/ops ... Ends ... (in 5 h) ... n1 gpu0"))
    assert page.url.endswith("allocation=half")
    link(details, "ann").click()
    expect(page.locator("#work tbody th")).to_have_text(["half"])
    page.go_back()
    expect(page.locator("#details-title")).to_be_visible()


def test_a_card_that_its_parts_take_is_not_shown_as_free(visit):
    rows = visit(host="n2").locator(".providers > li")
    expect(rows.first).to_have_text(words("card gpu: taken by its parts"))
    expect(rows.nth(1)).to_contain_text("desktop")


def test_work_under_notice_shows_when_it_ends(visit):
    details = visit(allocation="drained").locator("#details")
    expect(details).to_contain_text(words("under notice ... Ends ... (in 10 h)"))


def test_a_name_opens_with_its_history_even_after_it_has_ended(visit, shown):
    shown.decide("allocation.request", name="brief", resources={"cpu": 1}, where={"hosts": ["n1"]})
    page = visit(allocation="brief")
    expect(page.locator("#history li")).to_have_text([words("granted on n1")])
    shown.decide("allocation.release", name="brief")
    expect(page.locator("#history li")).to_have_text([words("released on n1"), words("granted on n1")])
    expect(page.locator("#details-body")).to_contain_text("Nothing of this name runs or waits now")
    link(page.locator("#history"), "n1").click()
    expect(page.locator("#history")).to_contain_text(words("released brief ... granted brief ... reported"))


@pytest.mark.long
def test_each_queues_use_is_charted_with_that_of_the_queues_beneath(visit):
    page = visit(view="queues")
    page.get_by_label("Period").first.select_option("Last hour")
    lab = page.locator("#usage li").first
    expect(lab).to_contain_text(words("lab 1.5 gpu now · 2 running borrows 84 Gi memory"))
    expect(lab.locator("rect")).to_have_count(60)
    expect(lab.locator("rect").first).to_have_text(re.compile(r": 0 gpu"))
    expect(lab.get_by_role("img")).to_have_accessible_name(re.compile(r"lately (0\.\d+|1|1\.[0-4]\d?|1\.5)$"))


def test_a_waiting_request_shows_its_present_reason_and_its_start_in_the_calendar(visit, shown):
    shown.decide("allocation.request", name="wide", queue="small", resources={"cpu": 32}, where={"hosts": ["n1"]})
    page = visit()
    row = page.locator("#waiting li", has_text="wide")
    expect(row).to_contain_text("limit of 1")
    shown.decide("queue.configure", name="small", limit={"cpu": 64})
    expect(row).to_contain_text(words("expected to start ... (in 5 h) it does not fit now"))  # once `half` ends

    link(page, "Calendar").click()
    entries = ["wide expected ... (in 5 h)", "paper booking default · 1 cpu", f"{MARKUP} maintenance 1 host"]
    expect(page.locator("#calendar li")).to_have_text(list(map(words, entries)))
    bars = page.locator("#calendar .track i:not(.tick)")
    assert [round(bar.evaluate("(bar) => 0.07 * parseFloat(bar.style.left)")) for bar in bars.all()] == [0, 2, 4]
    link(page.locator("#calendar"), "paper").click()
    link(page.locator("#details"), "n1").click()
    expect(page.locator("#details")).to_contain_text(words("Bookings paper"))
    shown.decide("allocation.release", name="wide")


@pytest.mark.long
def test_work_is_filtered_by_user_queue_host_and_state(visit):
    page = visit(view="work")
    names = page.locator("#work tbody th")
    for label, value, left in (("User", "bob", ["desktop", "drained", "quarter"]), ("Host", "n1", ["quarter"])):
        page.get_by_label(label, exact=True).fill(value)
        expect(names).to_have_text(left)
    page.get_by_role("button", name="Clear").click()
    page.get_by_label("Queue", exact=True).fill("lab")
    expect(names).to_have_text(["half", "hog"])
    page.get_by_label("Queue", exact=True).fill("default")
    page.locator("select[name=state]").select_option("waiting")
    expect(names).to_have_text([MARKUP])
    page.reload()
    expect(names).to_have_text([MARKUP])


def test_the_search_box_opens_the_best_match(visit):
    page = visit(host="N1")
    expect(page.locator("#details")).to_contain_text("Did you mean n1, 1-n1?")
    page.keyboard.press("Escape")
    for text, keys, opened in (("N1", [], "n1"), ("N1", ["ArrowDown"], "1-n1"), ("UART", [], "quarter")):
        page.get_by_role("combobox", name="Search").fill(text)
        for key in keys:
            expect(page.locator("#search-results li")).to_have_count(2)
            page.keyboard.press(key)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=2, name=opened, exact=True)).to_be_visible()
        page.keyboard.press("Escape")
        expect(page).to_have_title("shown · allotter")


def test_names_that_hold_markup_show_as_text(visit):
    page = visit()
    for panel in ("#free", "#map", "#map-model", "#queues", "#queue-type", "#waiting", "#activity"):
        expect(page.locator(panel)).to_contain_text(MARKUP)
    tile(page, MARKUP).hover()
    expect(page.locator("#tooltip")).to_contain_text(MARKUP)
    tile(page, MARKUP).click()
    expect(page.locator("#details")).to_contain_text(f"model={MARKUP}")
    expect(page.locator("img[src=x]")).to_have_count(0)
    expect(visit(allocation="half").locator("pre")).to_contain_text(MARKUP)
    expect(page.locator("img[src=x]")).to_have_count(0)


def test_a_waiting_request_gives_its_place_when_asked(visit):
    page = visit(allocation=MARKUP)
    expect(page.locator("#details")).to_contain_text("never_fits")
    page.get_by_role("button", name="Ask the allocator").click()
    expect(page.locator("#details")).to_contain_text("1 of 1 waiting in its queue")


@pytest.mark.long
def test_a_tooltip_a_dialog_and_the_focus_outlive_changes(visit, shown):
    page = visit()
    tile(page, "n1").hover()
    link(page.locator("#activity"), "quarter").focus()
    expect(page.locator("#tooltip")).to_contain_text("2 of 4 free")
    shown.decide("allocation.request", name="newcomer", resources={"gpu": 1}, where={"hosts": ["n1"]})
    expect(page.locator("#tooltip")).to_contain_text("1 of 4 free")
    expect(page.locator("#activity li").first).to_contain_text(words("granted newcomer on n1"))
    expect(page.locator(":focus")).to_have_text("quarter")

    tile(page, "n1").click()
    link(page.locator("#details-body"), "newcomer").focus()
    shown.decide("allocation.release", name="newcomer")
    expect(page.locator("#details-body")).not_to_contain_text("newcomer")
    expect(page.locator("#details-body")).to_be_focused()


@pytest.mark.long
def test_the_map_and_the_menu_of_pools_work_by_keyboard(visit):
    page = visit()
    expect(page.locator(".tile")).to_have_count(4)
    page.get_by_label("Hosts to show").focus()
    for key in ("Tab", "End", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator("#tooltip")).to_contain_text("n1T4")
    page.keyboard.press("Enter")
    expect(page.locator("#details-title")).to_be_focused()
    page.keyboard.press("Escape")
    expect(tile(page, "n1")).to_be_focused()

    page.locator("#pool").focus()
    page.keyboard.press("ArrowDown")
    expect(page.locator("#pools")).to_contain_text("tenants")
    page.keyboard.press("ArrowDown")
    expect(page.locator(":focus")).to_have_text("tenants")
    assert page.url.endswith("?pool=shown")
    page.keyboard.press("Enter")
    expect(page.locator("#pool-name")).to_have_text("tenants")


@pytest.mark.long
def test_on_a_phone_names_are_whole_and_controls_large(visit, page):
    page.set_viewport_size(PHONE)
    faults = """() => [
      ...[...document.querySelectorAll("button, select, input, #tabs a, .tile")]
        .filter((node) => node.checkVisibility() && node.getBoundingClientRect().height < 44),
      ...[document.documentElement, ...document.querySelectorAll("#waiting h3, [data-name=n1] .label, dialog, .card")]
        .filter((node) => node.scrollWidth > node.clientWidth),
    ].map((node) => node.outerHTML.slice(0, 100))"""
    for parameters, awaited in (({}, ".tile"), ({"view": "work"}, "#work .name"), ({"host": MARKUP}, ".holders li")):
        expect(visit(**parameters).locator(awaited).first).to_be_visible()
        assert page.evaluate(faults) == []


@pytest.mark.long
def test_seven_windows_all_stay_live(page, open_gateway, shown):
    for window in [page.context.new_page() for _ in range(7)]:
        window.goto(f"{open_gateway.url}/?pool=shown")
        expect(window.locator("#activity")).to_contain_text("hog")
        expect(window.locator("#freshness")).to_contain_text("Live")


@pytest.mark.long
def test_it_recovers_from_a_first_request_that_fails_and_from_a_silent_gateway(visit, page, open_gateway):
    page.route("**/v1/me", lambda route: route.abort(), times=2)
    expect(visit().get_by_role("alert")).to_contain_text("The gateway does not answer")
    expect(page.locator("#freshness")).to_contain_text("Live")
    with paused(open_gateway.child):
        expect(page.locator("#freshness")).to_contain_text(re.compile("No answer for [1-6] s"))
    expect(page.locator("#freshness")).to_contain_text("Live")
    expect(page.locator("#faults")).to_be_empty()


def test_it_asks_for_a_token_with_no_error_and_keeps_it_out_of_urls(page, gateway, shown):
    urls = []
    page.on("request", lambda request: urls.append(request.url))
    page.goto(f"{gateway.url}/?pool=shown&allocation=half")
    page.get_by_label("Token", exact=True).fill(token_of("nobody"))
    expect(page.locator("#faults")).to_be_empty()
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#sign-in")).to_contain_text("does not know that token")
    page.get_by_label("Token", exact=True).fill(token_of("reader"))
    page.get_by_role("button", name="Sign in").click()
    expect(page.locator("#details")).to_contain_text("Where it runs")
    expect(page.locator("#details")).not_to_contain_text("Metadata")
    page.get_by_role("button", name="Close").click()
    page.get_by_role("button", name="Sign out reader").click()
    expect(page.locator("#sign-in")).to_be_visible()
    assert not [url for url in urls if token_of("") in url]


def test_a_page_on_another_origin_cannot_submit(page, open_gateway):
    page.set_content(f"""
        <form method="post" enctype="text/plain" action="{open_gateway.url}/v1/pools/main/commands">
        <button name='{{"type": "allotter.clock.tick", "id": "' value='"}}'>Send</button></form>""")
    with page.expect_response(re.compile("/commands")) as sent:
        page.get_by_role("button").click()
    assert sent.value.status == 403


@pytest.fixture(scope="module")
def paged(open_gateway, stack_settings):
    hosts = [("inventory.update", {"name": f"host-{number}", "resources": HOST}) for number in range(1000)]
    jobs = [("allocation.request", {"name": f"job-{number}", "resources": {"cpu": 1}}) for number in range(120)]
    with BlockingClient(stack_settings, pool="paged") as client:
        client.publish({"type": f"allotter.{kind}", "data": data} for kind, data in hosts + jobs)
    ops = open_gateway.as_(pool="paged")
    wait_until(lambda: ops.view("capacity")["allocations"] == 120)
    return ops


@pytest.mark.long
def test_many_hosts_load_once_and_only_those_in_sight_are_drawn(visit, paged):
    page = visit(pool="paged")
    expect(page.locator("#map-summary")).to_have_text("1,000 hosts")
    with page.expect_response(re.compile(r"/map\?since")) as update:
        paged.decide("host.drain", name="host-999")
    assert len(update.value.json()["items"]) == 1
    tile(page, "host-0").press("End")
    expect(page.locator(".tile:focus .unavailable")).to_have_count(4)
    expect(tile(page, "host-999")).to_be_in_viewport()
    assert page.locator(".tile").count() < 200


@pytest.mark.long
def test_a_double_click_on_next_turns_two_pages(visit, paged):
    page = visit(pool="paged", view="work")
    page.get_by_role("button", name="Next").dblclick()
    expect(page.locator("#work-pager")).to_contain_text("101\N{EN DASH}120 of 120")
    for first in ("job-69", "job-119"):
        page.get_by_role("button", name="Previous").click()
        expect(page.locator("#work tbody th").first).to_have_text(first)
