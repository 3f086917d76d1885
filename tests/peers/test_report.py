"""diff's HTML report, in headless Chromium."""

import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from tool import noise, run, save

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


def pixels_of(browser, canvas):
    script = """const canvas = document.getElementById(arguments[0]), {width, height} = canvas;
        return [height, width, [...canvas.getContext("2d").getImageData(0, 0, width, height).data]]"""
    for _ in range(100):
        height, width, samples = browser.execute_script(script, canvas)
        if any(samples):
            break
        time.sleep(0.05)
    return np.reshape(samples, (height, width, 4))[..., :3]


def measure(browser, selector):
    return browser.execute_script("return document.querySelector(arguments[0]).getBoundingClientRect()", selector)


def test_a_tall_page_fits_the_width_and_steps_through_exact_close_ups(browser):
    places = [(100, 50), (900, 3000), (1270, 6394)]
    for name, a in {"flat.png": np.full((6400, 1280, 3), 200, np.uint8), "grain.ppm": noise(1280, 6400)}.items():
        save(f"a/{name}", Image.fromarray(a), compress_level=1)
        for x, y in places:
            a[y : y + 6, x : x + 10] ^= 3
        save(f"b/{name}", Image.fromarray(a), compress_level=1)
    expected = {name: np.asarray(Image.open(f"b/{name}")) for name in ["flat.png", "grain.ppm"]}
    open_report(browser)
    assert Path("report.html").stat().st_size < 12e6
    for _ in expected:
        name = value(browser, "name")
        assert ("reduced" in value(browser, "note")) == (name == "grain.ppm")
        assert measure(browser, "#b")["width"] > 450
        for number, (x, y) in enumerate(places, 1):
            assert value(browser, "change").startswith(f"Change {number} of 3 at 10x6+{x}+{y}")
            left, top = min(x - 14, 1280 - 38), min(y - 14, 6400 - 34)
            assert (pixels_of(browser, "close-b") == expected[name][top : top + 34, left : left + 38]).all()
            assert measure(browser, "#close-b")["width"] > 3 * 38
            box, pane = measure(browser, "rect.current"), measure(browser, ".pane")
            assert pane["top"] < (box["top"] + box["bottom"]) / 2 < pane["bottom"]
            press(browser, "n")
    press(browser, "z")
    assert (measure(browser, "#b")["width"], measure(browser, "#b")["height"]) == (1280, 6400)
    press(browser, "z", "v", "v", "p")
    assert measure(browser, "#map")["width"] > 900 and value(browser, "change").startswith("Change 2")
    assert not [entry for entry in browser.get_log("browser") if "getImageData" not in entry["message"]]
