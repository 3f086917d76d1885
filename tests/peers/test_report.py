"""diff's HTML report, in headless Chromium."""

import shutil
from pathlib import Path

import pytest
from PIL import Image
from tool import run, save

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys


def open_report(browser, status=1):
    run("diff", "--report", "report.html", "a", "b", status=status)
    shutil.rmtree("a")
    shutil.rmtree("b")
    browser.get(Path("report.html").resolve().as_uri())


def save_pair(name, changed_pixels):
    image = Image.new("RGB", (100, 60), "white")
    save(f"a/{name}", image)
    image.putdata([(0, 0, 0)] * changed_pixels)
    save(f"b/{name}", image)


def value(browser, element, field="textContent"):
    return browser.execute_script("return document.getElementById(arguments[0])[arguments[1]]", element, field)


def press(browser, *keys):
    webdriver.ActionChains(browser).send_keys(*keys).perform()


def test_a_thousand_pairs_from_the_keyboard(browser):
    for i in range(1, 1001):
        save_pair(f"{i}.png", i)
    open_report(browser)
    assert value(browser, "summary") == "1,000 different, 0 same"
    assert value(browser, "name") == "1000.png"
    press(browser, Keys.DOWN, Keys.DOWN, Keys.UP, Keys.RIGHT, "z")
    assert value(browser, "metrics").startswith("999 differing pixels")
    assert (value(browser, "slider", "value"), value(browser, "actual", "checked")) == ("55", True)
    press(browser, Keys.END)
    assert value(browser, "name") == "1.png"
    press(browser, "/", "437")
    assert (value(browser, "list", "length"), value(browser, "name")) == (1, "437.png")
    widths = "return Promise.all([...document.images].map((image) => image.decode().then(() => image.naturalWidth)))"
    assert browser.execute_script(widths) == [100] * 5
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0
    assert not browser.get_log("browser")


def test_names_stay_text(browser):
    name = "<!--<script><img src=x onerror=document.title=1>\"'&amp;</script>.png"
    save_pair(name, 1)
    save("b/new.png")
    open_report(browser)
    assert value(browser, "metrics") == "Only in b"
    press(browser, Keys.DOWN)
    assert value(browser, "name") == name
    assert browser.title == "gpufilter diff" and browser.execute_script("return document.images.length") == 5


def test_no_differences(browser):
    save_pair("x.png", 0)
    open_report(browser, status=0)
    assert value(browser, "summary") == "No differences: 1 same"
