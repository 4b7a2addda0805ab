import ssl

import certifi
import pytest
import trustme
from standardwebhooks import Webhook, WebhookVerificationError

from app.webhooks import authorities
from benchmarks.service.receiver import receiving
from benchmarks.service.stack import until
from mvcars.model.errors import InputError


def test_a_webhook_is_signed_for_its_project_and_carries_the_job(service, new_project, lab, dataset, hooks):
    job = lab.client.wait(lab.submit(dataset, webhook=hooks.url))
    ((headers, body),) = until(lambda: hooks.calls_for(job["id"]))
    own, other = (
        each.http.get("/v1/webhook-secret").json()["secret"] for each in (lab, new_project(service))
    )
    event = Webhook(own).verify(body, headers)
    assert event["type"] == "job.succeeded"
    assert event["data"] | {"webhook": None} == job | {"webhook": None}
    with pytest.raises(WebhookVerificationError):
        Webhook(other).verify(body, headers)
    until(lambda: lab.client.job(job["id"])["webhook"]["state"] == "delivered")


def test_only_the_allowed_host_and_port_are_accepted(lab, dataset, hooks):
    with receiving() as other:
        for address in (
            other.url,
            f"http://{hooks.host}@{other.host}/",
            f"http://{other.host}#@{hooks.host}/",
            f"ftp://{hooks.host}/",
            hooks.host,
            "",
        ):
            with pytest.raises(InputError, match="webhook"):
                lab.submit(dataset, webhook=address)
        assert other.calls == []


@pytest.fixture
def in_house(tmp_path, monkeypatch):
    """A receiver's certificate, from an authority that is made the system's own."""
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authorities.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authorities.pem"))
    return context


def test_delivery_follows_no_redirect_and_survives_a_restart(stack, files, in_house):
    with receiving(in_house) as allowed, receiving() as elsewhere:
        stack.settings["webhook_hosts"] = f"{allowed.host}, {elsewhere.host}"
        client = stack.start(workers=0).client
        dataset = client.upload(**vars(files))["id"]
        allowed.status, allowed.location = 307, elsewhere.url
        job = client.cancel(client.submit(dataset, reference="control", webhook=allowed.url)["id"])["id"]
        until(lambda: client.job(job)["webhook"]["last_answer"] == "307")
        for part in ("api", "redis"):
            stack.parts[part].end()
        allowed.status = 200
        stack.revive()
        until(lambda: client.job(job)["webhook"]["state"] == "delivered")
        assert len(allowed.calls) >= 2
        assert len({headers["webhook-id"] for headers, _ in allowed.calls}) == 1
        assert b'"type":"job.canceled"' in allowed.calls[-1][1]
        assert elsewhere.calls == []


def test_the_authorities_are_the_systems_and_the_public_ones(monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    system, public = ssl.create_default_context(), ssl.create_default_context(cafile=certifi.where())
    trusted = set(authorities().get_ca_certs(binary_form=True))
    assert trusted == {*system.get_ca_certs(binary_form=True), *public.get_ca_certs(binary_form=True)}
