import pytest
from playwright.sync_api import expect

from devtools.server import PASSWORD, Server
from devtools.waiting import eventually
from tests.annotations.shapes import own, square
from tests.browser.conftest import Team
from tests.browser.easel import SMALL, Easel, corners

WRITES = "**/annotations/writes/"


@pytest.fixture
def easel(team):
    return Easel.open(team, team.owner, team.slide(SMALL)[0])


def draw_and_cut(easel):
    """Two writes, of which the second depends on the first. They leave an area of 9,600."""
    easel.draw("r", [(0, 0), (100, 100)])
    easel.draw("f", corners(40, 40, 60, 60), holding="Alt")


def sign_in(page, member=None):
    if member:
        page.get_by_label("Name").fill(member.name)
    page.get_by_label("Password", exact=True).fill(PASSWORD)
    page.get_by_role("button", name="Sign in", exact=True).click()


@pytest.mark.parametrize("arrives", [False, True], ids=["request lost", "answer lost"])
def test_a_reload_in_mid_save(easel, arrives):
    page, held = easel.page, []
    page.route(WRITES, lambda route: held.append(route), times=1)
    with page.expect_request(WRITES):
        draw_and_cut(easel)
    expect(easel.status).to_have_text("Saving…")
    if arrives:
        easel.member.post(
            f"slides/{easel.slide}/annotations/writes/", held[0].request.post_data_json
        )
    # The page asks before leaving for as long as the browser has not stored the work.
    eventually(
        lambda: page.evaluate("dispatchEvent(new Event('beforeunload', {cancelable: true}))")
    )
    page.reload()
    held[0].abort()
    assert easel.areas() == [9600]
    shape = easel.saved()[0]["id"]
    assert len(easel.member.get(f"slides/{easel.slide}/annotations/{shape}/revisions/")) == 2


def test_leaving_keeps_an_unfinished_polygon(easel):
    for corner in corners(0, 0, 100, 100):
        easel.draw("p", [corner])
    easel.page.on("dialog", lambda dialog: dialog.accept())
    easel.page.reload()
    assert easel.areas() == [10_000]


def test_going_offline(easel):
    easel.page.context.set_offline(True)
    draw_and_cut(easel)
    expect(easel.status).to_have_text("Offline: 2 changes kept in this browser")
    assert easel.on_server() == []
    easel.page.context.set_offline(False)
    assert easel.areas() == [9600]


def test_a_lapsed_sign_in(easel):
    easel.draw("r", [(0, 0), (100, 100)], release=False)
    easel.page.context.clear_cookies()
    easel.page.mouse.up()
    expect(easel.status).to_have_text("Signed out: 1 change kept in this browser")
    sign_in(easel.page)
    assert easel.areas() == [10_000]


def test_work_waits_for_its_author_while_another_user_has_the_browser(team, easel):
    page, colleague = easel.page, team.member("annotator")
    page.route(WRITES, lambda route: route.abort())
    draw_and_cut(easel)
    expect(easel.status).to_contain_text("2 changes kept")
    page.context.clear_cookies()
    tab = page.context.new_page()
    tab.goto("/")
    sign_in(tab, colleague)
    tab.get_by_role("heading", name="Your projects").wait_for()
    with page.expect_response(WRITES) as refusal:
        page.unroute(WRITES)
    assert refusal.value.status == 401

    theirs = Easel(tab, colleague, easel.slide)
    theirs.draw("r", [(200, 0), (250, 50)])
    assert theirs.areas() == [2500]
    sign_in(page)
    assert easel.areas() == [2500, 9600]
    assert [own(each)["author"] for each in easel.saved()] == [colleague.name, team.owner.name]


def test_a_stopped_server_and_a_closed_tab(open_page, tmp_path):
    with Server(tmp_path / "data") as server:
        server.root = server.admin()
        team = Team(server, open_page, tmp_path)
        easel = Easel.open(team, team.owner, team.slide(SMALL)[0])
        server.stop()
        draw_and_cut(easel)
        expect(easel.status).to_have_text("Offline: 2 changes kept in this browser")
        tab = easel.page.context.new_page()
        easel.page.close()
        server.start()
        assert Easel(tab, team.owner, easel.slide).areas() == [9600]


def test_two_tabs(easel):
    easel.member.post(f"slides/{easel.slide}/annotations/", square(100))
    second = Easel(easel.page.context.new_page(), easel.member, easel.slide)
    easel.draw("r", [(200, 0), (210, 10)])
    assert easel.areas() == [10_000, 100]
    second.draw("r", [(300, 0), (320, 20)])
    for tab in (easel, second):
        tab.expect_count("3 shapes")

    def cut_in_both(first_cut, second_cut):
        second.page.route("**/annotations/**", lambda route: route.abort())
        second.draw("r", second_cut, holding="Alt")
        expect(second.status).to_contain_text("Offline")
        easel.draw("r", first_cut, holding="Alt")
        easel.saved()
        second.page.unroute("**/annotations/**")
        expect(second.page.get_by_text("Two versions of one shape")).to_be_visible()

    cut_in_both([(10, 10), (20, 20)], [(50, 50), (70, 70)])
    second.look(*second.camera)
    expect(second.page.get_by_role("group", name="Shapes")).to_contain_text("0.0024 mm²")
    assert easel.areas() == [9900, 100, 400]
    second.click("Keep mine")
    assert second.areas() == [9600, 100, 400]

    expect(easel.page.get_by_role("group", name="Shapes")).to_contain_text("0.0024 mm²")
    cut_in_both([(10, 10), (20, 20)], [(10, 50), (30, 70)])
    second.click("Take theirs")
    assert second.areas() == [9500, 100, 400]
    second.press("Control+z")
    assert second.areas() == [9200, 100, 400]

    expect(easel.page.get_by_role("group", name="Shapes")).to_contain_text("0.0023 mm²")
    cut_in_both([(10, 10), (20, 20)], [(80, 80), (95, 90)])
    second.click("Keep both")
    assert second.areas() == [9100, 100, 400, 9050]


def test_an_edit_that_arrives_during_a_drag_is_a_conflict(easel):
    easel.member.post(f"slides/{easel.slide}/annotations/", square(100))
    second = Easel(easel.page.context.new_page(), easel.member, easel.slide)
    second.expect_count("1 shape")
    second.draw("v", [(50, 50)])
    second.draw("v", [(100, 100), (120, 120)], release=False)
    easel.expect_count("1 shape")
    easel.draw("r", [(10, 10), (30, 30)], holding="Alt")
    expect(second.details).to_contain_text("0.0024 mm²")
    second.page.mouse.up()
    expect(second.page.get_by_text("Two versions of one shape")).to_be_visible()
    assert easel.areas() == [9600]
