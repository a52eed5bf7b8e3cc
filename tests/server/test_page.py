"""The page, in headless Chromium."""

import re
from pathlib import Path

import pytest
from browsing import chromium
from playwright.sync_api import expect
from serving import Gate, scripted_models, serving

DIRECTIONS = [("en", "de"), ("en", "ar"), ("ar", "en")]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        page, crashes = context.new_page(), []
        page.on("pageerror", lambda error: crashes.append(error))
        yield page
        assert not crashes


def visit(page, client):
    page.goto(client.url)
    expect(page.get_by_label("To", exact=True)).not_to_be_empty()


def choose(page, name, content):
    page.set_input_files("#file", {"name": name, "mimeType": "", "buffer": content})
    return page.locator("#files > li").first


def model(text):
    return text if "dogs" in text else text.upper()


def test_a_visit_by_keyboard_on_a_phone(page):
    with serving(scripted_models(model, DIRECTIONS), api_key="sesame") as client:
        page.set_viewport_size({"width": 320, "height": 640})
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        page.goto(client.url)
        translation = page.locator("#translation")

        expect(page.get_by_label("API key")).to_be_focused()
        for key in "Tab", "Tab", "Tab":  # past both languages, which cannot be swapped
            page.keyboard.press(key)
        markup = "<img src=x onerror=alert(1)> there are many dogs in the garden " + "w" * 80
        page.keyboard.insert_text(markup)
        expect(page.get_by_role("alert")).to_contain_text("needs an API key")
        page.get_by_label("API key").fill("sesame")
        expect(translation).to_contain_text("<img src=x onerror=alert(1)> there are")
        expect(page.locator("#warnings")).to_contain_text("the same as the source")
        expect(page.get_by_role("alert")).to_be_hidden()
        page.get_by_role("button", name="Copy").press("Enter")
        expect(page.locator("#status")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == translation.text_content()

        with page.expect_download() as saving:
            name, content = "<img src=x>.txt", b"one\ntwo\n"
            page.set_input_files("#file", {"name": name, "mimeType": "", "buffer": content})
        assert Path(saving.value.path()).read_bytes() == content.upper()
        expect(page.locator("#files")).to_contain_text("<img src=x>.de.txt")
        dropped = page.evaluate_handle(
            "const data = new DataTransfer(); data.items.add(new File(['x'], 'a.pdf')); data"
        )
        page.dispatch_event("body", "drop", {"dataTransfer": dropped})
        expect(page.locator("#files .error")).to_contain_text("a.pdf is a .pdf file")

        page.get_by_label("To", exact=True).select_option("ar")
        expect(translation).to_have_css("direction", "rtl")
        page.get_by_label("Swap the languages").press("Enter")
        expect(page.get_by_label("Your text")).to_have_css("direction", "rtl")
        expect(translation).to_have_css("direction", "ltr")

        assert page.evaluate("document.documentElement.scrollWidth") <= 320
        assert page.locator("img").count() == 0
        assert all(url.removeprefix("blob:").startswith(client.url) for url in requested)


def test_nothing_stale_can_be_copied(page):
    gate = Gate()
    with serving(scripted_models(gate, DIRECTIONS)) as client:
        visit(page, client)
        translation, copy = page.locator("#translation"), page.get_by_role("button", name="Copy")
        page.get_by_label("Your text").fill("hold on")
        for change in (
            lambda: page.get_by_label("To", exact=True).select_option("ar"),
            lambda: page.get_by_label("Your text").fill("hold off"),
        ):
            gate.opened.set()
            expect(translation).to_have_text("HOLD ON")
            expect(copy).to_be_enabled()
            gate.opened.clear()
            change()
            assert copy.is_disabled()
            assert page.locator("#status").text_content() == "Translating…"
            translation.click(click_count=3)
            assert "HOLD" not in page.evaluate("getSelection().toString()")
        gate.opened.set()
        copy.click()
        expect(page.locator("#status")).to_have_text("Copied")
        assert page.evaluate("navigator.clipboard.readText()") == "HOLD OFF"


def test_an_encoding_and_a_format_belong_to_one_file(page):
    with serving() as client:
        visit(page, client)
        row = choose(page, "old.toml", "zwölf".encode("cp1252"))
        expect(row).to_contain_text("set Format to “text”")
        row.get_by_label("Format").select_option("text")
        row.get_by_role("button", name="Try again").click()
        expect(row).to_contain_text("as in “cp1252”")
        row.get_by_label("Encoding").fill("cp1252")
        with page.expect_download() as first:
            row.get_by_role("button", name="Try again").click()
        with page.expect_download() as second:
            choose(page, "new.html", "<p>zwölf</p>".encode())
        saved = [Path(each.value.path()).read_text("utf-8") for each in (first, second)]
    assert saved[0] == "ZWÖLF\n"
    assert saved[1].endswith("<p>ZWÖLF</p>")


def test_what_cannot_be_translated_gets_a_true_message_in_view(page, tmp_path):
    with serving() as client:
        visit(page, client)
        page.get_by_label("Your text").fill("line\n" * 30)  # which pushes the files down
        expect(page.locator("#translation")).to_contain_text("LINE")
        message = page.locator("#files .error").first

        def expect_in_view(words):
            expect(message).to_contain_text(words)
            expect(message).to_be_in_viewport(ratio=1)
            page.evaluate("scrollTo(0, 0)")

        choose(page, "a.txt", b"")
        expect_in_view("a.txt: It is empty")
        choose(page, "a.pdf", b"%PDF-1.4")
        expect_in_view("a.pdf is a .pdf file, which cannot be translated. Save it")
        assert "=" not in message.text_content()
        devtools = page.context.new_cdp_session(page)  # only so can a real folder be dropped
        data = {"items": [], "files": [str(tmp_path)], "dragOperationsMask": 1}
        for step in "dragEnter", "dragOver", "drop":
            devtools.send("Input.dispatchDragEvent", {"type": step, "x": 9, "y": 9, "data": data})
        expect_in_view("This is a folder")


def test_it_recovers_from_a_restart_with_a_key_and_remembers_the_languages(page):
    with serving(scripted_models(model, DIRECTIONS)) as client:
        visit(page, client)
        page.get_by_label("To", exact=True).select_option("ar")
    page.get_by_label("Your text").fill("one")
    expect(page.get_by_role("alert")).to_have_text("The server does not answer. Trying again…")
    with page.expect_download():
        expect(choose(page, "a.txt", b"one")).to_contain_text("Trying again…")
        with serving(scripted_models(model, DIRECTIONS), port=client.port):
            expect(page.locator("#translation")).to_have_text("ONE")
            expect(page.locator("#files a")).to_have_text("Save a.ar.txt")
    with serving(scripted_models(model, DIRECTIONS), api_key="sesame", port=client.port):
        page.get_by_label("Your text").fill("two")
        page.get_by_label("API key").fill("sesame")
        expect(page.locator("#translation")).to_have_text("TWO")
        expect(page.get_by_role("alert")).to_be_hidden()
        page.reload()
        expect(page.get_by_label("To", exact=True)).to_have_value("ar")


def test_a_translation_is_corrected_and_taken_back_by_keyboard_on_a_phone(page, tmp_path):
    path = tmp_path / "corrections.tsv"
    with serving(scripted_models(model, DIRECTIONS), corrections=path) as client:
        page.set_viewport_size({"width": 320, "height": 640})
        visit(page, client)
        translation, editor = page.locator("#translation"), page.get_by_label("Your correction")
        page.get_by_label("Your text").fill("good day\nthe cat")
        page.get_by_role("button", name="Correct").click()
        expect(editor).to_have_value("GOOD DAY\nTHE CAT")
        expect(page.get_by_label("Your text")).not_to_be_editable()
        expect(page.get_by_label("To", exact=True)).to_be_disabled()
        page.keyboard.insert_text("a slip")
        page.keyboard.press("Escape")
        page.keyboard.press("Enter")  # on Correct again
        expect(editor).to_have_value("GOOD DAY\nTHE CAT")
        markup = "<img src=x onerror=alert(1)> " + "w" * 80
        editor.fill(f"Tach\n{markup}")
        page.keyboard.press("Control+Enter")
        expect(page.locator("#status")).to_have_text("Saved")
        assert translation.text_content() == f"Tach\n{markup}"
        expect(page.locator("#corrections li")).to_have_text(
            [re.compile("Tach"), re.compile("<img")]
        )
        assert page.locator("img").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

        page.get_by_role("button", name="Take back all").press("Enter")
        expect(translation).to_have_text("GOOD DAY THE CAT")
        client.suggest("Come in. Sit down.", "Herein. Sitz.")  # by someone else, in another text
        page.get_by_label("Your text").fill("Sit down.")
        expect(translation).to_have_text("Sitz.")
        page.get_by_role("button", name="Take back").press("Enter")
        expect(page.locator("#status")).to_have_text("Taken back")
        expect(translation).to_have_text("SIT DOWN.")
        expect(page.locator("#corrected")).to_be_hidden()
    assert len(path.read_text("utf-8").splitlines()) == 1


def test_an_edit_outlasts_a_save_that_fails(page, tmp_path):
    path, save = tmp_path / "corrections.tsv", page.get_by_role("button", name="Save")
    with serving(corrections=path) as client:
        visit(page, client)
        page.get_by_label("Your text").fill("good day")
        page.get_by_role("button", name="Correct").click()
        page.get_by_label("Your correction").fill("Tach")
    save.click()
    expect(page.get_by_role("alert")).to_have_text("The server does not answer.")
    with serving(api_key="sesame", port=client.port, corrections=path):
        save.click()
        expect(page.get_by_role("alert")).to_contain_text("needs an API key")
        page.get_by_label("API key").fill("sesame")
        save.click()
        expect(page.locator("#translation")).to_have_text("Tach")
        expect(page.get_by_role("alert")).to_be_hidden()


def test_another_sites_page_cannot_plant_a_correction(page, tmp_path):
    path = tmp_path / "corrections.tsv"
    with serving(corrections=path) as client, serving() as other:
        visit(page, other)
        page.get_by_label("Your text").fill("good day")
        expect(page.locator("#translation")).to_have_text("GOOD DAY")
        expect(page.get_by_role("button", name="Correct")).to_have_count(0)  # without the option
        fields = {"q": "good day", "s": "planted", "source": "en", "target": "de"}
        inputs = "".join(f'<input name="{name}" value="{text}">' for name, text in fields.items())
        form = f'<form method=post action="{client.url}/suggest">{inputs}<button>Go</button></form>'
        page.set_content(form)
        with page.expect_response(f"{client.url}/suggest") as posting:
            page.get_by_role("button", name="Go").click()
        assert posting.value.status == 403
    assert "planted" not in path.read_text("utf-8")
