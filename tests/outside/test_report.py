"""The report in headless Chromium. Screenshots go to `target/pictures`."""

import shutil
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

WIDE = """
transformed data { vector[100] wave = sin(linspaced_vector(100, 0, 9)); }
parameters { matrix[100, 100] field; }
model { for (i in 1 : 100) field[i] ~ normal(wave[i] * wave', 0.2 + i / 100.0); }
"""


@pytest.fixture
def show(tmp_path):
    """Opens r.html, checks that it is whole and fits its window, and gives the page."""
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)

        def open_page(name):
            page, faults = browser.new_page(viewport={"width": 1150, "height": 900}), []
            page.on("console", lambda message: faults.append(message.text))
            page.on("dialog", lambda dialog: faults.append(dialog.message))
            page.on("request", lambda r: r.url.startswith("http") and faults.append(r.url))
            page.goto((tmp_path / "r.html").as_uri())
            page.screenshot(path=Path("target/pictures") / f"report-{name}.png", full_page=True)
            assert faults == []
            assert page.evaluate("document.body.firstElementChild.id") == "verdict"
            assert page.evaluate("document.documentElement.scrollWidth") <= 1150
            assert page.get_by_text("could not be drawn").count() == 0
            assert (tmp_path / "r.html").stat().st_size < 1_000_000
            return page

        yield open_page
        browser.close()


def sections(page):
    return page.evaluate("[...document.querySelectorAll('section')].map(each => each.id)")


def test_from_a_table_to_a_report(langevin, show):
    table = "--data MODELS/trial.csv --bind X=1,age,dose"
    langevin(f"sample MODELS/trial.stan {table} --seed 1 --output run")
    langevin("report run --output r.html")
    page = show("trial")
    assert page.locator("h1").inner_text() == "All checks passed."
    assert sections(page) == ["summary", "marginals", "pairs", "warmup"]
    assert page.locator("#summary tbody tr").count() == 20


def test_a_failed_run_with_a_hostile_name(langevin, show, tmp_path):
    langevin("sample mixture --seed 1 --draws 300 --output run", status=3)
    root, name = tmp_path / "run/zarr.json", "<script>alert(1)</script>"
    root.write_text(root.read_text().replace('\\"name\\":\\"x\\"', f'\\"name\\":\\"{name}\\"'))
    langevin("report run --output r.html", status=3)
    page = show("failed")
    assert "R-hat" in page.locator("#verdict.failed li").first.inner_text()
    assert page.locator("#summary td").first.inner_text() == f"{name}[1]"


def test_many_chains_and_parameters(langevin, show, tmp_path):
    (tmp_path / "m.stan").write_text(WIDE)
    langevin("sample m.stan --seed 1 --chains 4096 --draws 4 --warmup 60 --output run", status=3)
    langevin("report run --output r.html", status=3)
    shutil.rmtree(tmp_path / "run")
    page = show("wide")
    assert sections(page)[-1] == "maps"
    assert page.locator("#maps image").count() == 2
    assert page.locator("#summary tbody tr").count() == 100
