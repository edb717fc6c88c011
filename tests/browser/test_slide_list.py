import http.client
import os

import pytest
from playwright.sync_api import expect

from devtools.waiting import eventually
from tests.platform.slide_files import spotted, write_mirax, write_picture

CHUNK_BYTES = 32 * 2**20


def write_png(path, number=0):
    return write_picture(path, spotted((200, 200), (60 + number, 99)))


def open_list(team):
    return team.page(team.owner, f"/projects/{team.project}")


def choose(page, label, files):
    page.get_by_role("button", name="Add slides").click()
    page.get_by_label(label).set_input_files(files)


def row(page, name):
    return page.get_by_role("row").filter(has_text=name)


def test_a_folder_with_a_table_and_a_bad_file(team):
    folder = team.folder / "scans"
    write_mirax(folder / "glass.mrxs", spotted((1024, 1024)))
    write_png(folder / "007.png")
    (folder / "report.svs").write_text("no image")
    (folder / "labels.csv").write_text("File;Dx\n7;dcis\nGLASS;idc\nabsent;idc\n")
    page = open_list(team)
    choose(page, "Slide folder", folder)
    dialog = page.get_by_role("dialog", name="Labels from labels.csv")
    dialog.wait_for()
    for tab in ("People", "Slides"):  # The table outlasts a look at another screen.
        page.get_by_role("link", name=tab, include_hidden=True).first.dispatch_event("click")
        expect(dialog).to_have_count(int(tab == "Slides"))
    dialog.get_by_label("Column for diagnosis").select_option("Dx")
    expect(dialog).to_contain_text("2 slides matched, 2 changes")
    expect(dialog).to_contain_text("line 4: 'absent' is missing")
    expect(dialog.get_by_role("cell", name="diagnosis")).to_have_count(2)
    dialog.get_by_role("button", name="Apply").click()
    expect(dialog).to_be_hidden()
    expect(row(page, "007.png")).to_contain_text("DCIS")
    expect(row(page, "glass.mrxs")).to_contain_text("IDC")
    expect(page.get_by_role("alert")).to_contain_text("report.svs: it is not a slide")


def test_files_that_arrive_well_are_confirmed(team):
    page = open_list(team)
    choose(page, "Slide files", [write_png(team.folder / f"{n}.png", n) for n in range(2)])
    expect(page.get_by_role("heading", name="2 slides")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("Added 2 slides")


@pytest.mark.parametrize("reloads", [False, True])
def test_an_upload_resumes_where_it_was_cut_off(team, reloads):
    path = write_png(team.folder / "large.png")
    os.truncate(path, CHUNK_BYTES + 1000)
    page, offsets = open_list(team), []
    page.on("dialog", lambda dialog: dialog.accept())

    def note(response):
        if response.request.method == "PATCH":
            offsets.append(int(response.request.headers["upload-offset"]))

    page.on("response", note)
    # The connection drops as soon as the first chunk has arrived.
    page.evaluate(
        """() => {
          const { open } = XMLHttpRequest.prototype;
          XMLHttpRequest.prototype.open = function (method, url, ...rest) {
            open.call(this, method, window.isCut ? "/cut" : url, ...rest);
            window.isCut ??= method === "PATCH" || undefined;
          };
        }"""
    )
    page.route("**/cut", lambda route: route.abort())
    choose(page, "Slide files", path)
    expect(page.get_by_text("The connection is lost")).to_be_visible()
    if reloads:
        page.reload()
        expect(page.get_by_text("The upload of 1 file was interrupted")).to_be_visible()
        choose(page, "Slide files", path)
    else:
        page.evaluate("window.isCut = false")
    expect(row(page, "large.png")).to_be_visible()
    assert offsets == [0, CHUNK_BYTES]
    expect(page.get_by_text("was interrupted")).to_be_hidden()


def test_bytes_sent_before_a_connection_drops_are_kept(team):
    headers = {"Upload-Length": str(CHUNK_BYTES), "Upload-Metadata": "filename YS5zdnM="}
    url = team.owner.http.post(f"/api/projects/{team.project}/uploads/", headers=headers)
    url = url.headers["Location"]
    headers = team.owner.headers | {
        "Content-Type": "application/offset+octet-stream",
        "Content-Length": str(CHUNK_BYTES),
        "Upload-Offset": "0",
    }
    connection = http.client.HTTPConnection("127.0.0.1", team.server.port)
    connection.request("PATCH", url, bytes(CHUNK_BYTES // 2), headers)
    eventually(lambda: int(team.owner.http.head(url).headers["Upload-Offset"]), 15)
    connection.close()

    def finish():
        offset = team.owner.http.head(url).headers["Upload-Offset"]
        rest = bytes(CHUNK_BYTES - int(offset))
        sent = headers | {"Upload-Offset": offset, "Content-Length": str(len(rest))}
        return team.owner.http.patch(url, content=rest, headers=sent).headers.get("Upload-Offset")

    assert eventually(finish, 15) == str(CHUNK_BYTES)


def test_filter_edit_in_bulk_and_bin(team):
    files = [write_png(team.folder / f"{name}.png", n) for n, name in enumerate(("a1", "a2", "b"))]
    team.owner.add_slides(team.project, *files)
    page = open_list(team)
    page.get_by_label("Search").fill("a")
    expect(row(page, ".png")).to_have_count(2)
    page.get_by_label("Tick all").click()
    for button, label, value in (("Scale", "Scale in µm/px", "0.25"), ("Site", "Site", "Leeds")):
        page.get_by_role("button", name=button, exact=True).click()
        page.get_by_role("dialog").get_by_label(label).first.fill(value)
        page.keyboard.press("Enter")
        expect(row(page, value)).to_have_count(2)
    page.get_by_label("Search").fill("")
    page.get_by_label("Filter by site").select_option("No site")
    expect(row(page, ".png")).to_have_count(1)
    expect(row(page, "b.png")).to_contain_text("scale unknown")

    for action in ("Put back", "Delete for good"):
        page.get_by_label("Tick b.png").click()
        page.get_by_role("button", name="Move to bin").click()
        page.get_by_text("Bin (1)").click()
        page.get_by_label("Tick b.png").click()
        page.get_by_role("button", name=action).click()
        if action == "Put back":
            page.get_by_text("Bin (0)").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete for good").click()
    expect(page.get_by_text("Bin (0)")).to_be_visible()
    assert team.owner.get(f"projects/{team.project}/slides/summary/")["count"] == 2


def test_a_missing_file_says_so_until_it_is_added_again(team):
    path = write_png(team.folder / f"lost-{team.project}.png")
    team.owner.add_slides(team.project, path)
    next(team.server.data.rglob(path.name)).unlink()
    page = open_list(team)
    page.get_by_text("Its file is missing").click()
    expect(page.get_by_role("heading", name="The slide's file cannot be found")).to_be_visible()
    page.go_back()
    choose(page, "Slide files", path)
    expect(page.get_by_text("has its file again")).to_be_visible()
    page.get_by_role("link", name=path.name).click()
    expect(page.get_by_label("Scale bar")).to_contain_text("scale unknown")
