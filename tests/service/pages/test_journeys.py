"""The web application as people use it, in Chromium."""

import io
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pandas as pd
from playwright.sync_api import expect

from benchmarks.browser import READY
from benchmarks.service.stack import PATIENCE_SECONDS, until
from mvcars.cli.processes import free_port, mvcars_command
from mvcars.cli.sign_in_link import announce_link
from mvcars.inputs.gmt import read_gene_sets
from mvcars.inputs.limits import Limits
from mvcars.jobs.libraries import Libraries
from mvcars.jobs.settings import Settings
from mvcars.jobs.store import open_store
from mvcars.model.findings import Findings

MARKUP = '<img src=x onerror=alert(1)>, "é"'
DROP = """([target, files]) => {
  const dataTransfer = new DataTransfer();
  for (const [name, text] of files) dataTransfer.items.add(new File([text], name));
  const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
  document.querySelector(target).dispatchEvent(drop);
}"""


def table(samples, features=300, changed=()):
    """Log2 values. The first 20 features are 3 higher in the `changed` samples."""
    random = np.random.default_rng(0)
    values = random.normal(20, 2, (features, 1)) + random.normal(0, 0.3, (features, len(samples)))
    values[:20, np.isin(samples, changed)] += 3
    return pd.DataFrame(values.round(3), pd.Index([f"gene{n}" for n in range(features)], name="id"), samples)


def drop(page, files, target="h1"):
    page.wait_for_load_state()
    page.evaluate(DROP, [target, list(files.items())])


def press(page, name):
    page.wait_for_load_state()
    page.get_by_role("button", name=name, exact=True).click()


def fault(page, field):
    return page.locator(f"#faults-{field} .fault")


def finished_job(page, lab):
    page.wait_for_selector("iframe")
    return lab.client.job(page.url.rpartition("/")[2])


def run(page, lab):
    press(page, "Run the analysis")
    return finished_job(page, lab)


def downloaded(page, control):
    with page.expect_download() as started:
        control.click()
    return started.value.suggested_filename, started.value.path().read_bytes()


def tab_to(page, selector):
    page.wait_for_load_state()
    for _ in range(60):
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the keyboard does not reach {selector}")


def fits(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_from_a_table_with_no_sheet_to_the_report(page, service, lab):
    names = ["ctrl_1", "ctrl_2", "ctrl_3", "ko_1", "ko_2", "ko_3"]
    frame = table(names, changed=names[3:]).assign(score=np.arange(300) * 1e6)
    page.goto(f"{service.url}/studies/new")
    drop(page, {"proteins.csv": frame.to_csv()})
    expect(page.get_by_label("condition of ko_2")).to_have_value("ko")
    page.get_by_label("Name of the study").fill(MARKUP)
    for name in names[3:]:
        page.get_by_label(f"condition of {name}").fill(MARKUP)
    press(page, "Continue")
    expect(fault(page, "editor")).to_contain_text("One sample has no condition")
    expect(page.get_by_label("condition of score")).to_be_focused()
    page.get_by_label("Use score").uncheck()

    page.get_by_label("A further column's name").fill("day")
    page.keyboard.press("Enter")
    page.context.grant_permissions(["clipboard-write"])
    page.evaluate("navigator.clipboard.writeText('mon\\r\\ntue\\r\\nmon\\r\\ntue\\r\\nmon\\r\\ntue\\r\\n')")
    page.keyboard.press("Control+V")
    expect(page.get_by_label("day of ko_3")).to_have_value("tue")

    page.reload()
    drop(page, {"proteins.csv": frame.assign(blank=20.5).to_csv()}, "[data-slot=primary]")
    page.get_by_label("Use blank").uncheck()
    expect(page.locator("#account-primary")).to_contain_text("300 features in 6 samples")
    expect(page.locator("#editor .chips li")).to_have_text(["ctrl 3", f"{MARKUP} 3"])
    expect(page.get_by_label("Name of the study")).to_have_value(MARKUP)
    assert lab.ids("/v1/datasets") == []
    press(page, "Continue")

    expect(page.get_by_label("Reference group")).to_have_value("ctrl")
    page.unroute("**/report")
    job = run(page, lab)
    assert job["summary"]["samples"]["treatment"] == names[3:]
    expect(page.locator("h1")).to_have_text(MARKUP)
    report = page.frame_locator("iframe")
    expect(report.locator(READY)).to_contain_text(f"{job['summary']['discoveries']} discoveries")
    plotted = report.locator("[data-figure=volcano]").evaluate(
        "plot => plot.data.flatMap(trace => [...trace.x])"
    )
    assert (len(plotted), sum(x > 2 for x in plotted)) == (300, 20)

    report.locator("#search").fill("gene7")
    expect(page).to_have_url(re.compile("#search=gene7$"))

    page.locator("h1 a").click()
    _, sheet = downloaded(page, page.get_by_text("Download it"))
    typed = {"sample": names, "condition": ["ctrl"] * 3 + [MARKUP] * 3, "day": ["mon", "tue"] * 3}
    assert pd.read_excel(io.BytesIO(sheet), engine="openpyxl").to_dict("list") == typed


def test_several_files_find_their_places_and_a_sheet_is_mended_on_the_page(page, service, lab, files):
    slip = files.samples.read_text().replace("s0\tcontrol", "s0\tcontorl")
    broken = files.auxiliary.read_text().replace("\ngene7\t", "\ngene7\tx").partition("gene900")[0]
    page.goto(f"{service.url}/studies/new")
    proteins = files.primary.read_text()
    drop(page, {"rna.tsv": broken, "design.tsv": slip, "all samples.tsv": proteins, "rna notes.txt": "hello"})
    expect(page.locator("#unplaced")).to_contain_text("rna notes.txt")
    expect(fault(page, "auxiliary")).to_contain_text(re.compile("rna.tsv, row 9.*gene7"))
    page.get_by_label("Remove the second view").click()
    page.get_by_label("Second view", exact=True).set_input_files(files.auxiliary)
    expect(page.locator("#account-auxiliary")).to_contain_text("1,500 features of the measurements")
    expect(page.locator("#account-samples li")).to_have_text(["contorl 1", "control 5", "treated 6"])

    press(page, "Edit the sheet on this page")
    page.get_by_label("condition of s0").fill("control")
    press(page, "Continue")
    job = run(page, lab)
    assert lab.http.get(job["links"]["results"]).content == files.tsv(reference="control")


def test_a_workbook_is_read_as_the_person_says(page, service, lab, tmp_path):
    names = ["a1", "a2", "a3", "b1", "b2", "b3"]
    logs = table(names, changed=names[3:])
    columns = pd.concat([(2**logs).add_prefix("LFQ intensity "), (logs / 4).add_prefix("iBAQ ")], axis=1)
    with pd.ExcelWriter(tmp_path / "book.xlsx", engine="xlsxwriter") as book:
        table(["x1", "x2", "y1", "y2"], features=120).to_excel(book, sheet_name="Pilot")
        columns.rename_axis("Protein IDs").to_excel(book, sheet_name="Main")
    page.goto(f"{service.url}/studies/new")
    page.get_by_label("Measurements", exact=True).set_input_files(tmp_path / "book.xlsx")
    page.get_by_label("Worksheet").select_option("Pilot")
    expect(page.locator(".grid tbody th")).to_have_text(["x1", "x2", "y1", "y2"])
    page.get_by_label("Worksheet").select_option("Main")
    expect(page.locator(".grid tbody th")).to_have_text(names)
    page.get_by_label("Quantity").select_option("iBAQ")
    page.get_by_label("Scale", exact=True).select_option("log10")
    expect(page.locator("#account-primary")).to_contain_text(re.compile("Main.*iBAQ.*base 10", re.DOTALL))
    press(page, "Continue")
    page.wait_for_url("**/compare")
    read = lab.http.get("/v1/datasets").json()["items"][0]["understood"]["primary"]
    assert (read["worksheet"], read["quantity"], read["scale"]) == ("Main", "iBAQ", "log10")


def test_a_quantity_that_only_a_fault_names_can_be_typed(page, service):
    names = ["a1", "a2", "b1", "b2"]
    both = pd.concat([table(names).add_suffix(" raw"), table(names).add_suffix(" scaled")], axis=1)
    page.goto(f"{service.url}/studies/new")
    drop(page, {"both.csv": both.to_csv(), "samples.csv": "sample,group\na1,a\na2,a\nb1,b\nb2,b\n"})
    expect(fault(page, "quantity")).to_contain_text("'scaled'")
    page.get_by_label("Quantity").fill("scaled")
    page.keyboard.press("Tab")
    expect(page.locator("#account-primary")).to_contain_text("scaled")
    expect(page.locator(".fault")).to_have_count(0)


def test_a_stored_sheet_is_changed_in_a_copy(page, service, lab, dataset, files):
    page.goto(f"{service.url}/studies/{dataset}/compare")
    page.get_by_role("link", name="Change the sample sheet").click()
    page.get_by_label("condition of s5").fill("treated")
    page.get_by_label("condition of s6").fill("")
    for column, cells in {"mouse": "aabbcdefgghh", "weight": "314159265358"}.items():
        page.get_by_label("A further column's name").fill(column)
        page.keyboard.type("\n" + "\n".join(cells))
    press(page, "Continue")
    expect(page.locator("#groups li")).to_have_text(["control 5", "treated 6"])
    for section in ("Design", "Thresholds and method"):
        page.get_by_text(section, exact=True).click()
    page.get_by_label("Subject").select_option("mouse")
    page.locator("#field-adjust").get_by_label("weight").check()
    page.get_by_label("Least log2 fold change").fill("0.5")
    job = run(page, lab)
    asked = [job["options"][name] for name in ("subject", "adjust", "min_log2_fold_change")]
    assert asked == ["mouse", ["weight"], 0.5]
    expect(page.locator("h1")).to_have_text("primary.tsv (revised)")
    assert "s5" in job["summary"]["samples"]["treatment"] and "s6" in job["summary"]["samples"]["left_out"]
    counts = [
        each["understood"]["primary"]["samples_by_condition"]
        for each in lab.http.get("/v1/datasets").json()["items"]
    ]
    assert counts == [{"control": 5, "treated": 6}, {"control": 6, "treated": 6}]


def test_gene_sets_from_a_file_and_from_a_library(page, service, lab):
    def genes(first):
        return [f"gene{number}" for number in range(first, first + 20)]

    libraries = Libraries(open_store(str(service.folder / "data/store")))
    foreign = {"worm": [f"unc-{number}" for number in range(50)]}
    installed = {"pages-fitting": {f"set{n}": genes(n) for n in range(20, 280, 20)}, "pages-foreign": foreign}
    for name, sets in installed.items():
        libraries.install(name, read_gene_sets(sets, Limits(), Findings()))
    names = [f"{group}{number}" for group in ("wt", "ko") for number in range(5)]
    gmt = "".join("\t".join([name, "", *genes(at)]) + "\n" for name, at in (("raised", 0), ("other", 30)))
    try:
        page.goto(f"{service.url}/studies/new")
        drop(page, {"values.csv": table(names, changed=names[5:]).to_csv(), "own.gmt": gmt})
        expect(page.locator("#account-gene_sets")).to_contain_text("2 gene sets")
        press(page, "Continue")
        page.get_by_label("pages-foreign").check()
        press(page, "Run the analysis")
        expect(page.locator(".fault")).to_contain_text("unc-")
        page.get_by_text("Change the choices and run again").click()
        expect(fault(page, "gene_sets")).to_contain_text("unc-")
        page.get_by_label("pages-foreign").uncheck()
        page.get_by_label("pages-fitting").check()
        page.get_by_label("Against the reference").uncheck()
        page.get_by_label("All pairs").check()
        assert run(page, lab)["options"]["comparisons"] == ["all_pairs"]
    finally:
        for name in installed:
            libraries.remove(name)
    press(page, "Download")
    _, content = downloaded(page, page.get_by_text("Gene sets (TSV)"))
    tested = pd.read_csv(io.BytesIO(content), sep="\t", index_col="set")
    assert (len(tested), tested["p_value"].idxmin()) == (15, "raised")


def test_faults_stand_beside_their_fields_and_nothing_is_lost(page, service, lab, tmp_path):
    names = ["a1", "a2", "a3", "b1", "b2", "b3"]
    table(names, features=60).to_csv(tmp_path / "panel.csv")
    rows = "".join(f"{name},{name[0]},p{name[1]}\n" for name in names)
    (tmp_path / "sheet.csv").write_text(f"sample,group,patient\n{rows}")
    dataset = lab.client.upload(tmp_path / "panel.csv", tmp_path / "sheet.csv")["id"]
    page.goto(f"{service.url}/studies/{dataset}/compare")
    press(page, "Run the analysis")
    expect(fault(page, "reference")).to_contain_text("Nothing is chosen")
    expect(page.get_by_label("Reference group")).to_be_focused()
    page.get_by_label("Reference group").select_option("b")
    page.get_by_text("Design", exact=True).click()
    page.get_by_label("Pair", exact=True).select_option("patient")

    page.get_by_text("Thresholds and method").click()
    page.get_by_label("False discovery rate").fill("10")
    page.get_by_text("Thresholds and method").click()
    press(page, "Run the analysis")
    expect(fault(page, "alpha")).to_be_visible()
    page.get_by_label("False discovery rate").fill("0,1")
    press(page, "Run the analysis")
    expect(fault(page, "normalize")).to_contain_text("60 features")
    expect(page.locator(".fault")).to_have_count(1)
    page.locator("#normalize").select_option("none")

    cookies = page.context.cookies()
    page.context.clear_cookies()
    press(page, "Run the analysis")
    expect(fault(page, "form")).to_contain_text("You are signed out")
    page.context.add_cookies(cookies)
    options = run(page, lab)["options"]
    assert [options[name] for name in ("reference", "pair", "alpha", "normalize")] == [
        "b",
        "patient",
        0.1,
        "none",
    ]

    page.go_back()
    expect(page.locator("#alpha")).to_have_value("0.1")


def test_comparisons_come_from_the_sheets_own_values(page, service, lab):
    cells = [(line, drug) for line in ("WT", "KO-1") for drug in ("none", "drug") for _ in range(4)]
    sheet = pd.DataFrame(cells, [f"m{number}" for number in range(16)], ["line", "drug"])
    sheet = sheet.assign(day=["mon", "tue"] * 8, age=np.arange(16) % 5).rename_axis("sample")
    peptides = table(sheet.index.tolist(), changed=sheet.index[12:])
    peptides.insert(0, "protein", [f"P{number // 2}" for number in range(300)])
    page.goto(f"{service.url}/studies/new")
    drop(page, {"peptides.csv": peptides.to_csv(), "samples.csv": sheet.to_csv()})
    press(page, "Continue")
    page.wait_for_url("**/compare")

    press(page, "Run the analysis")
    expect(fault(page, "reference")).to_be_visible()
    for column in ("line", "drug"):
        page.locator("#field-condition").get_by_label(column).check()
    expect(page.locator("#groups li")).to_have_text(["WT:none 4", "WT:drug 4", "KO-1:none 4", "KO-1:drug 4"])
    page.get_by_label("Reference group").select_option("WT:none")
    for label in ("Any difference", "Interaction"):
        page.get_by_label(label).check()
    page.get_by_label("Slope of a number").select_option("age")
    for section in ("Write your own contrasts", "Design", "Peptides to proteins", "Thresholds and method"):
        page.get_by_text(section, exact=True).click()
    page.locator("#field-batch").get_by_label("day").check()
    page.get_by_label("Combine rows by").select_option("protein")
    page.locator("#comparisons").fill("in KO = ")
    press(page, "KO-1:drug")
    page.keyboard.type(" - KO")
    press(page, "Run the analysis")
    expect(fault(page, "comparisons")).to_contain_text("'KO'")
    page.locator("#comparisons").fill(page.locator("#comparisons").input_value().removesuffix("KO"))
    press(page, "KO-1:none")

    job = run(page, lab)
    found = job["summary"]["comparisons"]
    against = [f"{group} vs WT:none" for group in ("WT:drug", "KO-1:none", "KO-1:drug")]
    assert list(found) == [*against, "any", "interaction", "in KO", "age"]
    assert (job["options"]["batch"], found["in KO"]["features"]) == (["day"], 150)
    press(page, "Download")
    page.locator("#comparison").select_option("in KO")
    _, content = downloaded(page, page.get_by_text("Table (TSV)"))
    changes = pd.read_csv(io.BytesIO(content), sep="\t", index_col=0)["log2_fold_change"]
    assert set(changes.index[changes > 2]) == {f"P{number}" for number in range(10)}


def test_find_rerun_download_share_and_delete(page, service, lab, files):
    wanted = lab.upload(files, tags=["name:Liver 2024/5"])
    first = lab.client.wait(lab.submit(wanted, alpha=0.1, min_values=3))
    other = lab.upload(files)
    page.goto(service.url)
    expect(page.locator(".rows .name")).to_have_text(["primary.tsv", "Liver 2024/5"])
    page.get_by_role("searchbox").fill("LIVER")
    press(page, "Search")
    expect(page.locator(".rows .state")).to_have_text([f"{first['summary']['discoveries']} discoveries"])
    page.get_by_text("treated vs control").click()

    page.get_by_text("Change and rerun").click()
    page.get_by_label("s3 control").check()
    second = run(page, lab)
    assert second["options"] == first["options"] | {"exclude_samples": ["s3"]}
    assert "s3" in second["summary"]["samples"]["left_out"]

    press(page, "Download")
    name, content = downloaded(page, page.get_by_text("Table (TSV)"))
    assert (name, content) == ("Liver_2024_5-results.tsv", lab.http.get(second["links"]["results"]).content)
    for link in page.locator("#downloads a").all():
        name, content = downloaded(page, link)
        assert content.startswith(b"PK" if name.endswith(".xlsx") else b"<!"), name
    press(page, "Close")

    press(page, "Share")
    press(page, "Make a link")
    expect(page.locator("#link")).to_be_focused()
    link = page.locator("#link").input_value()
    assert httpx.get(link, timeout=PATIENCE_SECONDS).status_code == 200
    page.keyboard.press("Escape")

    press(page, "Delete")
    press(page, "Delete the analysis")
    expect(page.locator(".rows li")).to_have_count(1)
    assert (lab.ids("/v1/jobs"), httpx.get(link).status_code) == ([first["id"]], 404)
    press(page, "Delete")
    press(page, "Keep it")
    press(page, "Delete")
    press(page, "Delete the study")
    expect(page.locator(".rows .name")).to_have_text(["primary.tsv"])
    assert lab.ids("/v1/datasets") == [other]


def test_progress_is_shown_and_an_analysis_can_be_stopped(page, service, lab, dataset):
    with service.stalling(dataset):
        job = lab.submit(dataset)
        page.goto(f"{service.url}/analyses/{job}")
        expect(page.get_by_role("status")).to_have_text(re.compile("Running|Reading|Loading"))
        press(page, "Stop")
        expect(page.locator("h2").first).to_have_text("The analysis was stopped")
    page.get_by_text("Change the choices and run again").click()
    assert run(page, lab)["state"] == "succeeded"


def test_by_keyboard_alone_on_a_phone(tab, service, lab, tmp_path):
    names = [f"20240101_a_very_long_name_of_an_instrument_run_{number}" for number in range(6)]
    path = tmp_path / f"{'long' * 20}.tsv"
    table(names, changed=names[3:]).to_csv(path, sep="\t")
    tab.set_viewport_size({"width": 360, "height": 700})
    tab.route("**/report", lambda route: route.fulfill(body=""))
    tab.once("filechooser", lambda chooser: chooser.set_files(path))
    keyboard = tab.keyboard

    tab.goto(f"{service.url}/studies/new")
    expect(tab.get_by_label("Your project's key")).to_be_focused()
    assert fits(tab)
    keyboard.insert_text(lab.key)
    keyboard.press("Enter")
    tab.wait_for_url("**/studies/new")
    tab_to(tab, "[name=primary]")
    keyboard.press("Space")
    tab.wait_for_selector(".grid input")
    tab_to(tab, ".grid [type=text]")
    keyboard.type("a\na\na\nb\nb\nb")
    assert fits(tab)
    tab_to(tab, ".submit button")
    keyboard.press("Enter")

    tab.wait_for_url("**/compare")
    tab_to(tab, "#reference")
    keyboard.press("a")
    tab_to(tab, "details:has([name=exclude_samples]) summary")
    keyboard.press("Enter")
    assert fits(tab)
    tab_to(tab, ".submit button")
    keyboard.press("Enter")
    assert finished_job(tab, lab)["summary"]["samples"]["reference"] == names[:3]

    tab_to(tab, "[popovertarget=sharing]")
    keyboard.press("Enter")
    keyboard.press("Enter")
    expect(tab.locator("#link")).to_have_value(re.compile("/reports/"))
    assert fits(tab)
    for address in (tab.locator("h1 a").get_attribute("href"), "/"):
        tab.goto(service.url + address)
        assert fits(tab)


@contextmanager
def proxy(prefix, port):
    """As the documented nginx does, it takes the prefix off and gives the API's own address as the Host."""

    class Forward(BaseHTTPRequestHandler):
        def handle(self):
            """The last page's assets may outlast the API and the test, whose stderr is closed by then."""
            with suppress(httpx.TransportError, ConnectionError):
                super().handle()

        def do_GET(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.send_error(404)
            headers = [pair for pair in self.headers.items() if pair[0] != "Host"]
            length = int(self.headers.get("Content-Length", 0))
            if len(body := self.rfile.read(length)) < length:  # the page was left meanwhile
                return None
            url = f"http://127.0.0.1:{port}{self.path.removeprefix(prefix)}"
            with httpx.HTTPTransport(verify=False) as transport:
                answer = transport.handle_request(
                    httpx.Request(self.command, url, headers=headers, content=body)
                )
                self.send_response_only(answer.status_code)
                for pair in answer.headers.multi_items():
                    self.send_header(*pair)
                self.end_headers()
                return self.wfile.write(answer.read())

        do_POST = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Forward) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}{prefix}"
        server.shutdown()


def test_the_printed_link_and_the_example_behind_a_path_prefix(tab, service, lab, capsys):
    answers = []
    tab.on("response", lambda answer: answers.append((answer.status, answer.url)))
    tab.route("**/report", lambda route: route.fulfill(body=""))
    port = free_port()
    with proxy("/core/mvcars", port) as url, ExitStack() as cleanup:
        cleanup.callback(service.run("prefixed", mvcars_command("api"), port=port, public_url=url).end)
        cleanup.callback(service.parts.pop, "prefixed")
        settings = Settings(redis_url=service.settings["redis_url"], api_key=lab.key, public_url=url)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(announce_link, settings, service.url).result()
        until(lambda: service.http.get(f"http://127.0.0.1:{port}/healthz").is_success)
        tab.goto(re.search(r"\S+ticket=\S+", capsys.readouterr().err)[0])
        press(tab, "Try the example")
        tab.wait_for_selector("iframe")
        assert [cookie["path"] for cookie in tab.context.cookies()] == ["/core/mvcars"]
        tab.get_by_text("Change and rerun").click()
        tab.get_by_role("link", name="New study").click()
        tab.wait_for_url("**/new")
        drop(tab, {"table.csv": table(["a1", "a2", "b1", "b2"]).to_csv()})
        expect(tab.get_by_label("condition of b2")).to_have_value("b")
        tab.get_by_role("link", name="Studies").click()
        press(tab, "Try the example")
        tab.wait_for_selector("iframe")
        press(tab, "Sign out")
        expect(tab.locator("h1")).to_have_text("Sign in")
    [job] = lab.http.get("/v1/jobs").json()["items"]
    assert job["summary"]["comparisons"]["high vs control"]["gene_sets"]["discoveries"] > 0
    assert [each for each in answers if each[0] >= 400 or not each[1].startswith(url)] == []
