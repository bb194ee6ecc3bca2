"""`profile` and `explain`, and the page as a browser shows it."""

import dataclasses
import html
import json
import os
import pickle
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from conftest import absent

import oxyhalide as hl

PIPELINES = Path(__file__).parents[2] / "bench/pipelines"
HOSTILE = "</pre></svg><img src=x onerror='document.title=1'><script>alert(\"&lt;é\")</script>"

# The page has no script, so one around it reports on it.
INSPECTOR = """<!DOCTYPE html><meta charset="utf-8"><pre id="found"></pre>
<iframe width="1100" height="800" srcdoc="%s"></iframe>
<script>onload = () => {
  const page = frames[0].document, all = (query) => [...page.querySelectorAll(query)];
  const edges = (element) => element.getBoundingClientRect().toJSON();
  found.textContent = JSON.stringify({
    title: page.title,
    active: all("script, img, iframe, link, object, [src], [onerror]").length,
    headings: all("h2").map((each) => each.textContent),
    brokenLinks: all("a").filter((link) => !page.getElementById(link.hash.slice(1))).length,
    names: all("svg g title").map((each) => each.textContent),
    boxes: all("svg g").map((each) => [each.children[1], each.children[3]].map(edges)),
    graph: edges(page.querySelector("svg")),
    rows: all("td:first-child").map((each) => each.textContent),
    remarks: all("li").map((each) => each.textContent),
    assembly: all("#loops pre").map((each) => each.textContent),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
  });
};</script>"""


def in_browser(page, folder):
    chromium = shutil.which("chromium") or absent("chromium")
    (folder / "outer.html").write_text(INSPECTOR % html.escape(page), encoding="utf-8")
    options = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync"
    options += " --disable-background-networking --disable-component-update --dump-dom"
    command = [chromium, *options.split(), "--host-resolver-rules=MAP * ~NOTFOUND"]
    command += ["--no-sandbox"] * (os.geteuid() == 0) + [f"--user-data-dir={folder / 'user'}"]
    done = subprocess.run(
        [*command, (folder / "outer.html").as_uri()], capture_output=True, timeout=300, check=True
    )
    return json.loads(html.unescape(re.search('id="found">(.*?)</pre>', done.stdout.decode())[1]))


def holds(outer, inner):
    starts = all(outer[side] <= inner[side] for side in ("left", "top"))
    return starts and all(inner[side] <= outer[side] for side in ("right", "bottom"))


def are_apart(a, b):
    return any(a[i] >= b[j] or b[i] >= a[j] for i, j in (("left", "right"), ("top", "bottom")))


def stages(slow_name="slow", out_name="out"):
    x, y = hl.vars("x y")
    src = hl.Buffer(np.ones((300, 300), np.float32))
    quick, slow, out = hl.Func("quick"), hl.Func(slow_name), hl.Func(out_name)
    quick[x, y] = src[x, y] * 2
    value = quick[y, x]
    for _ in range(12):
        value = hl.sin(value)
    slow[x, y] = value
    out[x, y] = slow[x, y] + slow[x, y + 1]
    quick.compute_root().vectorize(x, 8)
    slow.compute_at(out, y).vectorize(x, 8)
    return out.vectorize(x, 8)


def test_the_profile_is_data_and_names_the_slowed_stage():
    out, result = stages(), np.zeros((200, 256), np.float32)
    profile = out.profile(result, seconds=0.3)
    assert np.array_equal(result, out.realize([256, 200]))
    slowest = max(profile.funcs, key=lambda func: func.share)
    assert (slowest.name, slowest.recomputation) == ("slow", 400 / 201)
    assert (slowest.threads_busy, slowest.peak_bytes > 2 * 256 * 4) == (1, True)
    assert str(profile).splitlines()[2].startswith("slow ")
    assert json.loads(json.dumps(dataclasses.asdict(profile)))["runs"] == profile.runs > 1
    assert hl.Pipeline(out).profile([8, 8], seconds=0).runs == 1


def test_mistakes_are_errors():
    out = stages()
    frozen = np.broadcast_to(np.float32(0), (8, 8))
    for sizes, seconds, words in (([8], 0, "2 dimensions"), (frozen, 0, "read-only")):
        with pytest.raises(hl.HalideError, match=words):
            out.profile(sizes, seconds=seconds)
    for seconds in (-1, float("nan"), float("inf")):
        with pytest.raises(hl.HalideError, match="`seconds` cannot be"):
            out.profile([8, 8], seconds=seconds)
    with pytest.raises(hl.HalideError, match="another pipeline"):
        stages("other").explain(out.profile([8, 8], seconds=0))


def test_halides_profile_feature_prints_a_table_for_each_run(capfd):
    target = hl.get_jit_target_from_environment().with_feature(hl.TargetFeature.Profile)
    out = stages()
    assert np.array_equal(out.realize([64, 64], target), out.realize([64, 64]))
    assert len(re.findall(r"^slow .* 1\.97x$", capfd.readouterr().err, re.MULTILINE)) == 1
    with pytest.raises(hl.HalideError, match="no profiler"):
        out.compile_to_module([], target=target)


def test_a_notebook_gets_the_same_page_as_a_file(tmp_path):
    out = stages()
    explanation = out.explain()
    explanation.save(tmp_path / "saved.html")
    out.compile_to_lowered_stmt(tmp_path / "stmt.html", [], hl.StmtOutputFormat.HTML)
    framed = re.fullmatch('<iframe [^>]* srcdoc="([^"]*)"></iframe>', explanation._repr_html_())
    pages = [(tmp_path / name).read_text("utf-8") for name in ("saved.html", "stmt.html")]
    assert pages == [html.unescape(framed[1])] * 2
    assert "gathers from `quick`" in str(explanation)


def test_slow_names_stay_text_in_a_browser(tmp_path):
    out = stages(HOSTILE, HOSTILE + "2")
    found = in_browser(out.explain(out.profile([256, 200], seconds=0.3)).html, tmp_path)
    assert (found["active"], found["brokenLinks"], found["overflow"]) == (0, 0, 0)
    assert found["title"].startswith(HOSTILE + "2") and found["rows"][0] == HOSTILE
    assert sum(name.startswith(HOSTILE) for name in found["names"]) == 2
    assert any(text.startswith("Gather") and HOSTILE in text for text in found["remarks"])
    assert len(found["headings"]) == 6 and "mul" in found["assembly"][0]


def test_slow_a_large_graph_is_legible_in_a_browser(tmp_path):
    _, out = runpy.run_path(str(PIPELINES / "local_laplacian.py"))["build"](hl)
    found = in_browser(out.explain().html, tmp_path)
    boxes = [box for box, _ in found["boxes"]]
    assert len(boxes) > 40 and found["overflow"] == 0
    assert all(holds(box, label) and holds(found["graph"], box) for box, label in found["boxes"])
    assert all(are_apart(box, other) for at, box in enumerate(boxes) for other in boxes[:at])


def test_profiles_and_remarks_are_data():
    x, table = hl.Var("x"), hl.Buffer(np.arange(1000, dtype=np.float32))
    out = hl.lambda_func(x, table[x * x % 1000]).vectorize(x, 8)
    profile = out.profile([64], seconds=0)
    copy = pickle.loads(pickle.dumps(profile))
    assert (copy, str(copy)) == (profile, str(profile))
    with pytest.raises(hl.HalideError, match="pass the original"):
        out.explain(copy)
    remark = out.explain().remarks[0]
    assert (remark.kind, remark.share, str(remark)) == ("Gather", None, f"Gather: {remark.text}")
