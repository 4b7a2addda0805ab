import io
import socket
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
import redis

from app.server import HEADER_BYTES
from benchmarks.service.stack import KEY
from benchmarks.service.studies import write_study
from mvcars.client import JobFailed
from mvcars.inputs.payload import DatasetPayload
from mvcars.model.errors import InputError, LimitError


def places(response):
    assert response.headers["Content-Type"] == "application/problem+json"
    return [fault.get("file") or fault["place"] for fault in response.json()["faults"]]


def spoiled(files):
    form = files.form()
    for part in ("primary", "auxiliary"):
        name, content = form[part]
        header, first, rest = content.split(b"\n", 2)
        form[part] = name, b"\n".join([header, first.rpartition(b"\t")[0] + b"\tsecret-word", rest])
    return form


def answer_to_headers_alone(stack, key, length):
    """The status that comes back before any of the body is sent."""
    with socket.create_connection(("127.0.0.1", stack.port), timeout=30) as connection:
        connection.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {key}\r\n"
            f"Content-Type: multipart/form-data; boundary=b\r\nContent-Length: {length}\r\n\r\n".encode()
        )
        return int(connection.recv(100).split()[1])


def test_an_upload_says_what_was_understood(lab, files):
    response = lab.http.post("/v1/datasets", files=files.form(), data={"tags": ["a", "b"]})
    assert response.status_code == 201
    assert response.json()["understood"] == files.dataset().understood
    assert response.json()["tags"] == ["a", "b"]
    assert lab.http.get(response.headers["Location"]).json() == response.json()


def test_a_dataset_can_come_as_json(lab):
    example = DatasetPayload.model_json_schema()["examples"][0]
    response = lab.http.post("/v1/datasets", json=example | {"tags": ["lims"]})
    assert response.status_code == 201
    assert lab.ids("/v1/datasets", tag="lims") == [response.json()["id"]]
    assert places(lab.http.post("/v1/datasets", json=example | {"primary": 3})) == ["primary"]


def test_named_views_have_their_own_parents_and_scale(lab, files, tmp_path):
    linear = tmp_path / "linear.tsv"
    (2 ** pd.read_csv(files.auxiliary, sep="\t", index_col=0)).rename(str.upper).to_csv(linear, sep="\t")
    parents = tmp_path / "parents.tsv"
    parents.write_text("feature\tparent\n" + "".join(f"gene{n}\tGENE{n}\n" for n in range(1500)))
    views = {"rna": files.auxiliary, "ribo": linear}
    dataset = lab.client.upload(
        files.primary, files.samples, views, {"ribo": parents}, auxiliary_scale={"ribo": "linear"}
    )
    scales = {name: view["scale"] for name, view in dataset["understood"]["auxiliaries"].items()}
    assert scales == {"rna": "log", "ribo": "linear"}
    job = lab.client.wait(lab.submit(dataset["id"]))
    row = lab.http.get(f"/v1/jobs/{job['id']}/results.json?limit=1").json()[0]
    assert (row["parent_rna"], row["parent_ribo"]) == ("gene0", "GENE0")


def test_every_fault_comes_in_one_answer_and_nothing_is_kept(service, lab, files):
    before = service.stored_files()
    response = lab.http.post("/v1/analyze", files=spoiled(files), data={"alpha": "2", "colour": "red"})
    assert response.status_code == 422
    assert places(response) == ["form part colour", "option alpha", "primary.tsv", "auxiliary.tsv"]
    assert "secret-word" in response.json()["detail"]
    assert "secret-word" not in service.log_text()
    assert (lab.ids("/v1/datasets"), service.stored_files(), service.scratch_files()) == ([], before, [])


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        (("feature_data", (None, b"facts.tsv")), "-F feature_data=@FILE"),
        (("auxiliary", ("again.tsv", b"x\n")), "auxiliary.rna"),
        (("reference", (None, b"control")), "belongs to a job"),
        (("scale", ("scale.txt", b"log")), "-F scale=VALUE"),
        (("quantity", (None, b"\xff")), "UTF-8"),
    ],
)
def test_slips_in_a_form_are_explained(lab, files, extra, words):
    response = lab.http.post("/v1/datasets", files=[*files.form().items(), extra])
    assert response.status_code == 422
    assert words in response.json()["detail"]


def test_bodies_that_are_not_a_whole_form_are_refused(lab, files):
    assert places(lab.http.post("/v1/datasets", files={"primary": b"x\n"})) == ["form part samples"]
    assert lab.http.post("/v1/datasets", data={"primary": "x"}).status_code == 415
    whole = lab.http.build_request("POST", "/v1/datasets", files=files.form())
    headers = {"Content-Type": whole.headers["Content-Type"]}
    for body in (whole.read()[:-2000], b"no boundary here"):
        assert lab.http.post("/v1/datasets", content=body, headers=headers).status_code == 400
    assert lab.ids("/v1/datasets") == []


def test_the_key_and_the_declared_size_are_checked_before_the_body(service):
    assert answer_to_headers_alone(service, "wrong", 10**6) == 401
    assert answer_to_headers_alone(service, KEY, 10**11) == 413


def test_endless_headers_are_refused(service):
    with socket.create_connection(("127.0.0.1", service.port), timeout=30) as connection:
        connection.sendall(b"GET /healthz HTTP/1.1\r\nCookie: ".ljust(HEADER_BYTES + 1, b"a"))
        assert b"headers are larger" in connection.makefile("rb").read()


def test_concurrent_retries_store_one_dataset(service, lab, files):
    before = service.stored_files()

    def send(form):
        return lab.http.post("/v1/datasets", files=form, headers={"Idempotency-Key": "plate-7"})

    with ThreadPoolExecutor(4) as pool:
        (made,) = {response.json()["id"] for response in pool.map(send, [files.form()] * 4)}
    assert lab.ids("/v1/datasets") == [made]
    assert service.stored_files() - before == {f"dataset/{made}"}
    assert send(spoiled(files)).json()["code"] == "idempotency_key_reused"


def test_analyze_goes_from_files_to_the_table_or_the_report(lab, files):
    def send(**fields):
        data = {"reference": "control", "exclude_samples": ["s0", "s7"], "treatment": "", **fields}
        return lab.http.post(
            "/v1/analyze", files=files.form(), data=data, headers={"Idempotency-Key": str(fields)}
        )

    table = send()
    assert table.content == files.tsv(reference="control", exclude_samples=["s0", "s7"])
    assert lab.ids("/v1/jobs") == [send().headers["Location"].rpartition("/")[2]]
    assert send(format="html").text.lower().startswith("<!doctype html>")


def test_analyze_without_a_reference_lists_the_conditions_and_keeps_nothing(lab, files):
    response = lab.http.post("/v1/analyze", files=files.form())
    assert response.status_code == 422
    assert "control" in response.json()["detail"]
    assert lab.ids("/v1/datasets") == []


@pytest.mark.parametrize(
    ("parts", "rows"),
    [
        ({"primary": "proteins", "auxiliary": "rna"}, 8067),
        ({"primary": "phosphosites", "auxiliary": "proteins", "parents": "phosphosite_parents"}, 31339),
    ],
)
def test_the_colon_cohort(lab, real_data, parts, rows):
    names = {part: f"{name}.tsv.gz" for part, name in parts.items()} | {"samples": "samples.tsv"}
    form = {part: (name, (real_data / "colon" / name).read_bytes()) for part, name in names.items()}
    response = lab.http.post("/v1/analyze", files=form, data={"reference": "MSS"})
    table = pd.read_csv(io.BytesIO(response.content), sep="\t")
    assert len(table) == rows
    assert table["discovery"].sum() > (table["bh_q_value"] <= 0.05).sum()


def test_a_wide_sheet_is_stored_every_time(service, lab, tmp_path):
    """Its outline is larger than a socket's buffer, so it comes back from the reading process in pieces."""
    files = write_study(tmp_path, features=5, per_condition=50)
    sheet = pd.read_csv(files.samples, sep="\t", index_col=0)
    notes = pd.DataFrame({f"note{n}": sheet.index + f"-{n}" for n in range(600)}, sheet.index)
    sheet.join(notes).to_csv(files.samples, sep="\t")
    before = service.stored_files()
    answers = [lab.http.post("/v1/datasets", files=files.form()) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [201] * 3
    assert service.stored_files() - before == {f"dataset/{answer.json()['id']}" for answer in answers}


def test_analyze_counts_the_warnings_and_links_to_them(lab, files):
    name, sheet = files.form()["samples"]
    form = files.form() | {"samples": (name, sheet + b"never-measured\tcontrol\n")}
    response = lab.http.post("/v1/analyze", files=form, data={"reference": "control"})
    warnings = lab.http.get(response.links["describedby"]["url"]).json()["warnings"]
    assert int(response.headers["X-Warning-Count"]) == len(warnings)
    assert any("never-measured" in warning for warning in warnings)


def test_a_worksheet_of_natural_logs_can_be_named(lab, files):
    form, book = files.form(), io.BytesIO()
    values = pd.read_csv(io.BytesIO(form["primary"][1]), sep="\t", index_col=0)
    with pd.ExcelWriter(book, engine="xlsxwriter") as workbook:
        for name in ("Draft", "Final"):
            values.to_excel(workbook, sheet_name=name)
    form["primary"] = "study.xlsx", book.getvalue()
    response = lab.http.post("/v1/datasets", files=form, data={"worksheet": "Final", "scale": "ln"})
    understood = response.json()["understood"]["primary"]
    assert (understood["worksheet"], understood["other_worksheets"], understood["scale"]) == (
        "Final",
        ["Draft"],
        "ln",
    )


def test_a_sheet_too_large_for_redis_is_read_from_the_store(service, lab, tmp_path):
    files = write_study(tmp_path, features=200)
    sheet = pd.read_csv(files.samples, sep="\t")
    sheet.assign(note="x" * 100_000).to_csv(files.samples, sep="\t", index=False)
    dataset = lab.upload(files)
    with redis.Redis.from_url(service.settings["redis_url"]) as database:
        assert database.get(f"mvcars:dataset:{dataset}:outline") == b""
    with pytest.raises(InputError, match="'control'"):
        lab.submit(dataset, reference="placebo")
    assert lab.client.wait(lab.submit(dataset))


def test_names_that_would_make_a_huge_record_are_refused(service, lab, tmp_path):
    before = service.stored_files()
    with pytest.raises(LimitError, match="the limit is 2,000,000"):
        lab.upload(write_study(tmp_path, features=20, stem="s" * 300_000))
    assert service.stored_files() == before
    files = write_study(tmp_path, features=200)
    files.primary.write_text(files.primary.read_text().replace("gene", "g" * 20_000))
    dataset = lab.client.upload(files.primary, files.samples)["id"]
    with pytest.raises(JobFailed, match="the limit is 5,000,000"):
        lab.client.wait(lab.submit(dataset, comparisons={f"c{n}": "treated - control" for n in range(60)}))
