"""report.html, in a real browser."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from making import blobs, flipped, rows_of, save_pictures, sentences, write_rows
from playwright.sync_api import sync_playwright

import noisecli

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium on the PATH")
MARKUP = "</script><img src=x onerror=\"document.title='run'\">"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-background-networking"])


@pytest.fixture
def open_report(browser):
    page, troubles = browser.new_page(), []
    page.on("pageerror", troubles.append)
    page.on("request", lambda request: request.url.startswith("http") and troubles.append(request.url))

    def opened():
        page.goto(Path("a/report.html").resolve().as_uri())
        return page

    yield opened
    page.close()
    assert not troubles


def save_texts():
    texts, topics = sentences(200)
    labels = np.array([MARKUP, '=A1,"x"'])[flipped((np.array(topics) == "food").astype(int), 0.15)]
    write_rows("d.csv", {"text": [f"{text} {MARKUP} secret{row}" for row, text in enumerate(texts)], "label": labels})


def test_the_page_shows_the_rate_and_keeps_text_as_text(cli, open_report):
    save_texts()
    result = cli.json("audit d.csv --encoder none --out a")
    page = open_report()
    assert f"{result['noise_rate']:.1%}" in page.inner_text(".headline")
    assert MARKUP in page.inner_text("#cards") and MARKUP in page.inner_text("#confusions")
    assert (page.title(), page.locator("img").count()) == ("Label audit of d.csv", 0)
    page.select_option("#filter", MARKUP)
    assert set(page.locator("#cards .given").all_inner_texts()) == {MARKUP}


def test_a_review_by_keyboard_is_saved_and_read_back(cli, open_report):
    save_texts()
    cli.json("audit d.csv --encoder none --out a")
    page = open_report()
    page.click("nav >> text=Review")
    for key in ("y", "u", "y", "ArrowLeft", "n", "ArrowRight", "1", "/", "=", "Enter"):
        page.keyboard.press(key)
    with page.expect_download() as download:
        page.keyboard.press("s")
    download.value.save_as("done.csv")
    blank, done = rows_of("a/review.csv"), rows_of("done.csv")
    expected = [blank[0]["label"], "unsure", "none of these", "", MARKUP, '\'=A1,"x"', ""]
    assert [row["true_label"] for row in done[:7]] == expected
    assert [row | {"true_label": ""} for row in done] == blank
    assert cli.json("estimate-noise d.csv --encoder none --reviewed done.csv")["review"]["answered"] == 5
    page.reload()
    assert "5 answered" in page.inner_text("#progress")


def test_suspect_photos_have_thumbnails(cli, open_report):
    save_pictures("d", 20)
    Path("d/red/000.jpg").rename("d/blue/moved.jpg")
    cli.json("audit d --encoder none --out a")
    page = open_report()
    assert "blue/moved.jpg" in page.inner_text("#cards")
    assert page.locator("#cards img").first.evaluate("image => image.naturalWidth") == 80


def test_no_previews_keeps_the_data_out_of_every_file(cli, open_report):
    save_texts()
    cli.json("audit d.csv --encoder none --out a --no-previews")
    assert not any("secret" in path.read_text() for path in Path("a").iterdir())
    assert open_report().locator("#cards .card").count() > 0


def test_an_inconclusive_audit_still_offers_a_review(open_report):
    noisecli.audit(blobs(100, gap=0), out="a")
    page = open_report()
    assert page.inner_text(".headline") == "Inconclusive"
    assert "Row 1 of 100" in page.inner_text("#progress")


def test_a_thousand_classes_make_a_small_page(open_report):
    true = np.arange(10_000) % 1000
    noisecli.audit(labels=flipped(true, 0.3), probs=np.eye(1000, dtype=np.float32)[true], out="a")
    page = open_report()
    assert Path("a/report.html").stat().st_size < 1_000_000
    assert (page.locator("#class-rows tr").count(), page.locator(".grid tr").count()) == (12, 15)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
