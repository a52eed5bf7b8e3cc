"""The report, in headless Chromium."""

from browsing import chromium
from playwright.sync_api import expect
from support import cli, write


def test_it_can_be_read_scrolled_and_on_a_phone_and_shows_what_differs(tmp_path):
    reference = [f"Der Hund Nummer {number} schläft im Garten." for number in range(60)]
    one = [line.replace("Garten", "Haus") for line in reference]
    other = [*one[:57], *reference[57:]]
    files = {"ref": reference, "one": one, "other": other}
    ref, *hyps = (write(tmp_path / f"{name}.de", lines) for name, lines in files.items())
    report = tmp_path / "report.html"
    cli("evaluate", "--ref", ref, "--hyp", hyps[0], "--hyp", hyps[1], "--report", report)
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.goto(report.as_uri())
        rows = page.locator("#lines tbody tr")
        for width in 1280, 760:  # the controls wrap at the second
            page.set_viewport_size({"width": width, "height": 800})
            rows.last.scroll_into_view_if_needed()
            page.wait_for_function("""() => {
                const heading = document.querySelector("#lines th:last-child");
                const { x, y } = heading.getBoundingClientRect();
                return document.elementFromPoint(x + 2, y + 2) === heading;
            }""")

        page.set_viewport_size({"width": 360, "height": 640})
        expect(page.locator("#lines thead")).to_be_hidden()
        cell = rows.first.locator("td").last
        assert cell.bounding_box()["width"] > 300
        assert "other.de" in cell.evaluate("cell => getComputedStyle(cell, '::before').content")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

        page.get_by_label("Only lines that differ").check()
        expect(rows.locator("td:first-child")).to_have_text(["58", "59", "60"])
