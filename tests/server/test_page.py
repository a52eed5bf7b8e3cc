"""The page, in headless Chromium."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import scripted_models, serving

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
expect.set_options(timeout=30_000)


def model(text):
    return text if "dogs" in text else text.upper()


def test_a_visit_by_keyboard_on_a_phone():
    """One test, since a browser is slow to start."""
    models = scripted_models(model, [("en", "de"), ("en", "ar"), ("ar", "en")])
    with serving(models, api_key="sesame") as client, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 320, "height": 640})
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        requested, crashes = [], []
        page.on("request", lambda request: requested.append(request.url))
        page.on("pageerror", lambda error: crashes.append(error))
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
        expect(page.locator("#copied")).to_have_text("Copied")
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
        assert (page.locator("img").count(), crashes) == (0, [])
        assert all(url.removeprefix("blob:").startswith(client.url) for url in requested)
        browser.close()
