import shutil

import pytest


@pytest.fixture(scope="package")
def browser():
    webdriver = pytest.importorskip("selenium.webdriver")
    driver = shutil.which("chromedriver") or pytest.skip("needs chromedriver")
    options = webdriver.ChromeOptions()
    for argument in ["--headless=new", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1400,900"]:
        options.add_argument(argument)
    with webdriver.Chrome(service=webdriver.chrome.service.Service(driver), options=options) as started:
        yield started
