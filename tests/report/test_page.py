"""The page, in headless Chromium."""

import json

import pytest
from loopback import Loopback
from pipelines import CASES, people, set_up
from playwright.sync_api import expect

import redbench
from redbench.report.html import cases

MARKUP = '</script><script>alert(1)</script><img src="x" onerror="alert(2)">'
FLAKY = """
    if "Flo" in text:
        raise ValueError("no parse")
    if "Wen" in text and open("seen.log").read().count("Wen") == 2:
        names = []
"""
OTHER = """
def extract(request):
    names = [name for name in ("Ada", "Bo", "Maria Okafor") if name in request["text"]]
    return {"entities": [{"name": name, "type": "person"} for name in names]}
"""
SECOND = '[subjects.other]\ntask = "extraction"\npython = "other:extract"\n'


def ids(page):
    return page.locator(".case > summary > :first-child")


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_inner_texts()]


def test_marks_count_characters_as_the_scorer_does(project, browse):
    text = "🚢🚢 then Cy and de Vries left Oslo."
    set_up(project, cases={"ship": {"text": text, "entities": people("Cy", "de Vries")}})
    project.cli("run")
    page = browse()
    ids(page).click()
    expect(page.locator(".passage")).to_have_text(text)
    marked = [texts(page, f".passage mark.{kind}") for kind in ("hit", "missed", "invented")]
    assert marked == [["Cy"], ["de Vries"], ["Oslo"]]
    assert texts(page, ".findings h4") == ["1 found", "1 missed", "2 invented"]


def test_what_was_given_without_gold_is_listed(project, browse):
    set_up(project, cases={"ship": {"text": "then Cy left."}})
    project.cli("run")
    page = browse()
    ids(page).click()
    assert texts(page, ".findings h4")[-1] == "1 ungraded"
    assert texts(page, ".findings li") == ["Cy (person)"]


def test_each_filter_narrows_the_cases(project, browse):
    more = {
        "crash": {"text": "Flo slept.", "entities": people("Flo")},
        "flaky": {"text": "Wen woke.", "entities": people("Wen")},
    }
    set_up(project, FLAKY, config=SECOND, cases=CASES | more)
    names = people("Ada", "Bo")
    project.write("other.py", OTHER)
    project.suite("extra", {"lone": {"text": "Bo saw Ada.", "entities": names}})
    project.cli("freeze", "extra", "--partition", "development")
    project.cli("run", "--repeats", "2")
    page = browse()

    def shown():
        return sorted(text.split()[0] for text in ids(page).all_inner_texts())

    expect(ids(page)).to_have_count(6)
    page.select_option("#outcome", "split")
    assert shown() == ["flaky", "two"]
    page.select_option("#arm", "mine")
    for outcome, wanted in {
        "missed": ["crash", "flaky", "three"],
        "invented": ["three", "two"],
        "failed": ["crash"],
        "unstable": ["flaky"],
        "right": ["lone", "one"],
    }.items():
        page.select_option("#outcome", outcome)
        assert shown() == wanted, outcome
    page.select_option("#board", label="extra")
    assert shown() == ["lone"]
    page.select_option("#board", "")
    page.select_option("#outcome", "")
    for sought, wanted in {" OSLO ": ["two"], "thre": ["three"], "no parse": ["crash"]}.items():
        page.fill("#search", sought)
        assert shown() == wanted, sought
    page.fill("#search", "nowhere")
    expect(page.locator("#count")).to_have_text("No case matches.")

    page.fill("#search", "lone")
    page.select_option("#arm", "")
    ids(page).click()
    expect(page.locator(".answer")).to_have_count(1)  # both subjects answered alike
    expect(page.locator(".answer h3 > span")).to_have_count(2)


def test_ten_thousand_cases_are_paged_and_searched(project, rivals, browse):
    rivals.suite(count=10_000)
    rivals.run("big", mine="knows = 9970")
    page = browse()
    assert (project.root / "page.html").stat().st_size < 500_000
    expect(page.locator("#count")).to_have_text("1–25 of 10,000")
    expect(ids(page).first).to_have_text("c9970")  # the worst come first
    page.select_option("#outcome", "missed")
    page.click("#next")
    expect(page.locator("#count")).to_have_text("26–30 of 30")
    expect(page.locator("#next")).to_be_disabled()
    page.click("#previous")
    expect(ids(page)).to_have_count(25)
    page.select_option("#outcome", "")
    page.fill("#search", "at 7777.")
    expect(ids(page)).to_have_text(["c7777"])


@pytest.mark.parametrize(
    ("limit", "most"), [("MOST_CASES", 3), ("MOST_TRIALS", 3), ("MOST_BYTES", 1000)]
)
def test_past_a_limit_the_worst_cases_stay(rivals, browse, monkeypatch, limit, most):
    rivals.suite()
    rivals.run("r", mine="knows = 37")
    monkeypatch.setattr(cases, limit, most)
    page = browse()
    expect(ids(page)).to_have_text(["c37", "c38", "c39"])
    expect(page.locator("#cases .lead")).to_contain_text("the worst 3 of 40 cases")


def test_what_is_cut_from_a_long_case_is_counted(project, browse):
    body = "names = [f'Extra{n}' for n in range(205)]"
    set_up(project, cases={"long": {"text": "Ada " + "x" * 50_003, "entities": people("Ada")}})
    code = (project.root / "pipeline.py").read_text()
    project.write(
        "pipeline.py", code.replace("    return", f"    if 'xxx' in text: {body}\n    return")
    )
    project.cli("run")
    page = browse()
    ids(page).click()
    expect(page.locator(".passage .dim")).to_have_text("… and 7 more characters")
    expect(page.locator(".findings .dim").last).to_have_text("and 5 more")


def test_a_long_table_is_cut(project, rivals, browse):
    rivals.suite(count=1_005)
    rivals.run("r", old="knows = 0", new="knows = 1005")
    project.cli("compare", "r:old", "r:new", "--out", "gain.json")
    page = browse("gain.json")
    expect(page.locator(".long tbody tr")).to_have_count(1_000)
    expect(page.locator("main")).to_contain_text("And 5 more lines")


def test_markup_stays_text(project, browse):
    body = f"names.append({MARKUP!r})\nif 'Flo' in text:\n    raise ValueError({MARKUP!r})"
    hostile = {
        "markup": {"text": f"Ada {MARKUP}\x1b[31m", "entities": people("Ada")},
        "crash": {"text": "Flo slept.", "entities": people("Flo")},
    }
    plan = f"[plans.p]\nsweep = {{ style = {json.dumps(['<b>x</b>', MARKUP])} }}"
    set_up(project, body, config=plan, cases=hostile)
    project.cli("run", "p")
    page = browse()
    ids(page).last.click()
    expect(page.locator(".passage")).to_have_text(f"Ada {MARKUP}\\u001b[31m")
    expect(page.locator(".findings")).to_contain_text(MARKUP)
    expect(page.locator("#checks")).to_contain_text(MARKUP)
    expect(page.locator("#sweeps")).to_contain_text("<b>x</b>")
    assert (page.locator("script").count(), page.locator("img, main b").count()) == (2, 0)


@pytest.mark.parametrize("width", [360, 1280])
@pytest.mark.parametrize(("scheme", "ground"), [("light", 247), ("dark", 20)])
def test_a_sweep_fits_any_screen_in_either_scheme(rivals, browse, width, scheme, ground):
    rivals.suite(count=10)
    plan = f"[plans.p]\nsweep = {{ {'long' * 20} = [1, 2], knows = [10, 0] }}"
    rivals.run("r", "p", config=plan, mine="")
    page = browse(width=width, color_scheme=scheme)
    ids(page).first.click()
    assert page.evaluate("document.documentElement.scrollWidth") == width
    colour = page.evaluate("getComputedStyle(document.body).backgroundColor")
    assert colour.startswith(f"rgb({ground},")
    cells = page.locator(".heat.accuracy tbody td")
    assert [text.rstrip("*") for text in cells.all_inner_texts()] == ["0.667", "1.000"] * 2
    assert [cell.get_attribute("class") for cell in cells.all()] == ["shade-1", "shade-5"] * 2


def test_cost_is_plotted_where_its_axis_says(project, browse):
    set_up(project)
    # Each call reads 10 tokens, so 1,000 trials cost a hundredth of the price of a million.
    prices = {"cheap": 3, "dear": 30}
    listed = (
        f'[[prices]]\nmodel = "{model}"\ninput = {usd}\noutput = 0\ndated = 2027-01-02\n'
        for model, usd in prices.items()
    )
    project.write("prices.toml", "".join(listed))
    with Loopback(models=tuple(prices)) as server:
        server.reply = lambda body: {
            "entities": people(*body["messages"][-1]["content"].strip(". \n").split()[-2:]),
            "relations": [],
        }
        tables = (
            f'[subjects.{model}]\ntask = "extraction"\nbuiltin = "llm"\n'
            f"endpoint = {server.toml(model=model)}\n"
            for model in prices
        )
        project.write("redbench.toml", 'prices = "prices.toml"\n' + "".join(tables))
        project.cli("run")
    page = browse()
    assert [text.split()[-1] for text in texts(page, ".scatter li")] == ["$0.0300", "$0.3000"]

    def across(selector, name):
        return float(page.locator(f".scatter {selector}").get_attribute(name)[:-1])

    low, high = (across(f"text:text-is('{label}')", "x") for label in ("$0.02", "$0.2"))
    dots = [across(f"g:has(title:text-is('{model}')) circle", "cx") for model in prices]
    shares = [(dot - low) / (high - low) for dot in dots]
    assert shares == pytest.approx([0.176, 1.176], abs=0.002)  # log10 of 1.5, and of 15
    assert server.url not in page.content()


def test_the_site_links_every_result_and_back(project, rivals, browse):
    rivals.suite()
    rivals.run("duel", old="knows = 0", new="knows = 40")
    project.cli("compare", "duel:old", "duel:new", "--out", "results/comparisons/gain.json")
    project.cli("measure", "--command", "true", "--samples", "3", "--out", "results/runs/quick")
    project.cli("claim", "--subject", "new", "--version", "1", "--keep", exit=1)
    page = browse("results", out="site", width=360)
    assert texts(page, "#leaderboard tbody th") == ["new", "old"]
    for section, title, status in (
        ("runs", "Run duel", "Passed"),
        ("comparisons", "Comparison", "No regression shown"),
        ("measurements", "Measurement", "Valid"),
        ("claims", "Claim for new as version 1", "Not ready"),
    ):
        page.click(f"#{section} a")
        expect(page.locator("h1")).to_contain_text(title)
        expect(page.locator(".badge.verdict")).to_have_text(status)
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        page.click("text=All results")


def test_a_notebook_shows_the_working_page(project, chromium):
    set_up(project)
    project.cli("run")
    page = chromium.new_page(offline=True)
    page.set_content(redbench.show()._repr_html_())
    expect(page.frame_locator("iframe").locator("#count")).to_have_text("1–3 of 3")
