"""/docs in a browser."""

import re

from playwright.sync_api import expect

from mvcars.model.options import Options


def test_try_it_out_sends_only_the_fields_that_were_touched(tab, service, lab, files):
    tab.goto(f"{service.url}/docs#/analyze/analyze")
    tab.get_by_role("button", name="Authorize", exact=True).click()
    tab.locator(".modal-ux input").fill(lab.key)
    for button in (".authorize", ".btn-done"):
        tab.locator(f".modal-ux {button}").click()
    tab.get_by_role("button", name="Try it out").click()
    for part in ("primary", "samples"):
        tab.locator(f"[data-property-name={part}] input").set_input_files(getattr(files, part))
    tab.locator("[data-property-name=reference] input").fill("control")
    tab.locator("[data-property-name=tags]").get_by_role("button", name="Add string item").click()
    tab.locator("[data-property-name=tags] input").fill("by hand")
    expect(tab.locator("[data-property-name=tags] input")).to_have_value("by hand")
    tab.wait_for_timeout(500)  # Swagger UI takes up what was typed after a pause of 350 ms
    with tab.expect_response("**/v1/analyze*") as answer:
        tab.get_by_role("button", name="Execute").click()
    assert answer.value.status == 200
    sent = re.findall(r"-F '(\w+)=", tab.locator(".curl").inner_text())
    assert sent == ["primary", "samples", "reference", "tags"]
    (job,) = lab.http.get("/v1/jobs").json()["items"]
    assert Options(**job["options"]) == Options(reference="control")
