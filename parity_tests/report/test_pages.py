"""The pages, as a browser builds them."""

import base64
import os
import re
import subprocess
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import port
from parity_tests.support import write
from parity_tests.support.tables import for_target
from port.report.document import Grid

HOSTILE = "<script>alert(1)</script> $x^$ & 地区"
# Added to a copy of the page, to report what the browser made of it.
PROBE = """<script>addEventListener("load", () => document.title = [...document.images]
  .map(image => image.naturalWidth > 0).join() + " overflow:" + (document.body.scrollWidth > innerWidth))</script>"""


def in_browser(page, tmp_path):
    """The page's DOM, once every picture is known to have loaded and nothing runs off the side."""
    text = page.read_text("utf-8")
    assert "<script" not in text and not re.search(r'(src|href)="(?!data:|#)', text)
    probed = write(tmp_path / "probed.html", re.sub("<meta http-equiv.*", PROBE, text))
    quiet = (f"disable-{part}" for part in ("gpu", "quic", "sync", "background-networking", "component-update"))
    flags = ["headless", "no-first-run", *quiet, f"user-data-dir={tmp_path / 'profile'}", "dump-dom"]
    flags += ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *(f"--{flag}" for flag in flags), probed.as_uri()]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert re.search("<title>(true,?)* ?overflow:false</title>", dom)
    return dom


def plot_texts(page):
    pictures = re.findall(r'base64,([^"]+)"', page.read_text("utf-8"))
    return [text for picture in pictures for text in ElementTree.fromstring(base64.b64decode(picture)).itertext()]


@pytest.mark.browser
@pytest.mark.parametrize("target", ["buys", "spend"])
def test_the_comparison_page_leads_with_its_conclusion_and_keeps_text_as_text(nnport, tmp_path, target):
    table = for_target(target).replace({"south": "$a^$ <b>&"}).rename(columns={"region": HOSTILE})
    data, page = write(tmp_path / "t.csv", table.to_csv(index=False)), tmp_path / "page.html"
    arguments = ("--target", target, "--group", HOSTILE, "--html", page, "--candidates", "linear", "tree")
    assert nnport("compare", data, *arguments)[0] == 0
    dom = in_browser(page, tmp_path)
    assert dom.index("The best candidate is") < dom.index("<img") and "<b>" not in dom
    assert "&lt;script&gt;alert(1)&lt;/script&gt; $x^$ &amp; 地区" in dom
    assert any(text.startswith("$a^$ <b>&") for text in plot_texts(page))
    assert page.stat().st_size < 1_000_000


@pytest.mark.browser
def test_the_training_page_shows_the_columns_and_the_rules_as_text(nnport, tmp_path):
    table = for_target("buys").rename(columns={"age": HOSTILE})
    data, page = write(tmp_path / "t.csv", table.to_csv(index=False)), tmp_path / "page.html"
    assert nnport("train", data, "--target", "buys", "--model", "tree", "--out", tmp_path / "m", "--html", page)[0] == 0
    assert "if &lt;script&gt;alert(1)" in in_browser(page, tmp_path)
    assert any(text.startswith("<script>alert(1)") for text in plot_texts(page))


@pytest.mark.browser
def test_the_parity_page_shows_the_first_divergence(no_r, nnport, tmp_path):
    mine = write(tmp_path / "mine.py", "from port.course import *\ndef get_cost(x, y, cache):\n    return 0.5\n")
    assert nnport("parity", "--iters", 1000, "--py-file", mine, "--html", tmp_path / "page.html")[0] == 1
    dom = in_browser(tmp_path / "page.html", tmp_path)
    assert dom.index("FAILED") < dom.index("get_cost gets") < dom.index("<img")
    assert {"tolerance", "first divergence", "R, inputs moved one bit (so far)"} <= set(
        plot_texts(tmp_path / "page.html")
    )


def test_a_winner_that_beats_guessing_only_in_its_probabilities_is_said_to_first():
    rng = np.random.default_rng(0)
    risk = rng.choice([0.02, 0.35], 2000)  # never above a half, so the best decision is always the same
    table = pd.DataFrame({"risk": risk + rng.normal(0, 0.01, 2000), "fails": rng.random(2000) < risk})
    comparison = port.compare(table, "fails", candidates=["linear"], curves=False)
    document = port.report.comparison_report(comparison)
    assert comparison.test.against_guessing == "better"
    assert document.conclusion[0].startswith("The model's accuracy is no better than guessing")
    grids = [block for section in document.sections for block in section.blocks if isinstance(block, Grid)]
    assert len(grids) > 3 and all(all(grid.headings) for grid in grids)


@pytest.mark.browser
def test_the_class_page_links_its_grid_to_the_details_and_keeps_text_as_text(no_r, nnport, tmp_path):
    (tmp_path / "class").mkdir()
    write(tmp_path / "class" / "a&b.py", f"def get_cost(x, y, cache):\n    return 0.5  # {HOSTILE}\n")
    assert nnport("parity", "--iters", 1000, "--py-file", tmp_path / "class", "--html", tmp_path / "page.html")[0] == 1
    dom = in_browser(tmp_path / "page.html", tmp_path)
    assert dom.index('<a href="#row-1">a&amp;b</a>') < dom.index("The commonest faults") < dom.index('id="row-1"')
    assert "# &lt;script&gt;alert(1)" in dom and "1,000 iterations" in dom
