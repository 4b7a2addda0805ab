"""A client for the HTTP service. It repeats what fails in passing, and never makes anything twice."""

import json
import os
import shutil
import ssl
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, Self, TypeVar

import httpx

from mvcars.model.errors import Fault, InputError, LimitError, MvcarsError

T = TypeVar("T")
File = str | os.PathLike[str]
Json = dict[str, Any]

LOCAL_URL = "http://127.0.0.1:8000"
PASSING = (408, 429, 502, 503, 504)
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 5.0
# The server reads a large upload before it answers.
TIMEOUT = httpx.Timeout(600, connect=10)


class ServiceError(MvcarsError):
    """The service refused or did not answer. `problem` is its problem document, if it sent one."""

    def __init__(self, message: str, problem: Json | None = None) -> None:
        super().__init__(message)
        self.problem = problem or {}


class JobFailed(MvcarsError):
    """The job ended without a result."""

    def __init__(self, job: Json) -> None:
        super().__init__(job["error"]["detail"] if job["error"] else "The job was canceled.")
        self.job = job


class Client:
    """`url` and `key` default to MVCARS_URL and MVCARS_API_KEY. A call is retried for `retry_seconds`."""

    def __init__(self, url: str | None = None, key: str | None = None, retry_seconds: float = 30) -> None:
        url = url or os.environ.get("MVCARS_URL") or LOCAL_URL
        key = key or os.environ.get("MVCARS_API_KEY")
        if not key:
            raise MvcarsError("The service needs a key. Pass `key`, or set MVCARS_API_KEY.")
        self._url = url if "://" in url else f"http://{url}"
        headers = {"Authorization": f"Bearer {key.strip()}"}
        # Plain HTTP needs no certificates, and they load slowly. A context without any trusts no server.
        plain = self._url.startswith("http://")
        self._http = httpx.Client(
            base_url=f"{self._url.rstrip('/')}/v1",
            headers=headers,
            timeout=TIMEOUT,
            verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if plain else True,
        )
        self._retry_seconds = retry_seconds

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self._http.close()

    def upload(
        self,
        primary: File,
        samples: File | None,
        auxiliary: File | Mapping[str, File] | None = None,
        parents: File | Mapping[str, File] | None = None,
        feature_data: File | None = None,
        *,
        gene_sets: File | None = None,
        idempotency_key: str | None = None,
        **fields: Any,
    ) -> Json:
        """Store a dataset. `fields` are `scale`, `auxiliary_scale`, `quantity` and `tags`."""
        paths = _parts(
            primary=primary,
            samples=samples,
            auxiliary=auxiliary,
            parents=parents,
            feature_data=feature_data,
            gene_sets=gene_sets,
        )
        with ExitStack() as stack:
            files = {name: stack.enter_context(Path(path).open("rb")) for name, path in paths.items()}
            return self._json(
                "POST", "datasets", data=_parts(**fields), files=files, headers=_once(idempotency_key)
            )

    def submit(
        self,
        dataset_id: str,
        *,
        tags: Sequence[str] = (),
        webhook: str | None = None,
        idempotency_key: str | None = None,
        **options: Any,
    ) -> Json:
        """Queue a job with the options of `mvcars.analyze`."""
        body = {"dataset_id": dataset_id, "tags": tags, "webhook": webhook, **options}
        return self._json("POST", "jobs", json=body, headers=_once(idempotency_key))

    def gene_set_libraries(self) -> list[Json]:
        """The installed libraries, whose names a job takes in `gene_set_library`."""
        libraries: list[Json] = self._json("GET", "gene-set-libraries")["items"]
        return libraries

    def job(self, job_id: str) -> Json:
        return self._json("GET", f"jobs/{job_id}")

    def wait(
        self, job_id: str, progress: Callable[[str, float], None] | None = None, timeout: float | None = None
    ) -> Json:
        """The job once it has succeeded. `progress` is told its stage and the share done every second."""
        started = time.monotonic()
        headers = {"Prefer": f"wait={1 if progress or timeout is not None else 30}"}
        while (job := self._json("GET", f"jobs/{job_id}", headers=headers))["state"] in ("queued", "running"):
            if progress:
                progress(job["progress"]["stage"], job["progress"]["share"])
            if timeout is not None and time.monotonic() - started > timeout:
                raise ServiceError(f"The job {job_id} is still {job['state']} after {timeout:g} seconds.")
        if job["state"] != "succeeded":
            raise JobFailed(job)
        return job

    def discoveries(
        self, job_id: str, alpha: float | None = None, comparison: str | None = None
    ) -> list[str]:
        """The features discovered at `alpha` (the job's own by default), best first."""
        found: list[str] = self._json(
            "GET", f"jobs/{job_id}/discoveries", params=_parts(alpha=alpha, comparison=comparison)
        )["discoveries"]
        return found

    def download(
        self, job_id: str, to: File | BinaryIO, name: str = "results.tsv", comparison: str | None = None
    ) -> None:
        """Save one of a job's files, such as `report.html`. Nothing is written until it is whole."""
        address = httpx.URL(f"jobs/{job_id}/{name}").copy_merge_params(_parts(comparison=comparison))
        with tempfile.TemporaryFile() as draft, ExitStack() as stack:

            def receive(response: httpx.Response) -> None:
                draft.seek(0)
                draft.truncate()
                draft.writelines(response.iter_bytes())

            self._call("GET", str(address), receive)
            draft.seek(0)
            file = stack.enter_context(Path(to).open("wb")) if isinstance(to, str | os.PathLike) else to
            shutil.copyfileobj(draft, file)

    def report_link(self, job_id: str, expires_in: int | None = None) -> str:
        return str(
            self._json("POST", f"jobs/{job_id}/report-link", params=_parts(expires_in=expires_in))["url"]
        )

    def cancel(self, job_id: str) -> Json:
        return self._json("POST", f"jobs/{job_id}/cancel")

    def delete_job(self, job_id: str) -> None:
        self._call("DELETE", f"jobs/{job_id}", httpx.Response.read)

    def delete_dataset(self, dataset_id: str) -> None:
        """Delete the dataset and its jobs."""
        self._call("DELETE", f"datasets/{dataset_id}", httpx.Response.read)

    def _json(self, method: str, path: str, **request: Any) -> Json:
        answer: Json = self._call(method, path, lambda response: json.loads(response.read()), **request)
        return answer

    def _call(self, method: str, path: str, receive: Callable[[httpx.Response], T], **request: Any) -> T:
        patience, backoff, repeated = self._retry_seconds, FIRST_PAUSE_SECONDS, False
        while True:
            pause, tried = backoff, time.monotonic()
            try:
                with self._http.stream(method, path, **request) as response:
                    # A repeated DELETE finds nothing if only the answer to the first was lost.
                    deleted = repeated and method == "DELETE" and response.status_code == 404
                    if response.is_success or deleted:
                        return receive(response)
                    error = _refusal(response)
                    if response.status_code not in PASSING:
                        raise error
                    asked = response.headers.get("Retry-After", "")
                    pause = max(pause, int(asked)) if asked.isdecimal() else pause
            except httpx.TransportError as cause:
                error = ServiceError(
                    f"The service at {self._url} is not answering: {cause or type(cause).__name__}."
                )
            patience -= pause + repeated * (time.monotonic() - tried)
            if patience < 0:
                raise error
            time.sleep(pause)
            backoff, repeated = min(2 * backoff, LONGEST_PAUSE_SECONDS), True


def _parts(**values: Any) -> Json:
    """Form parts, with `auxiliary={"rna": x}` as `auxiliary.rna`, and none for what is None."""
    parts: Json = {}
    for name, value in values.items():
        if isinstance(value, Mapping):
            parts |= {f"{name}.{view}": each for view, each in value.items()}
        elif value is not None:
            parts[name] = value
    return parts


def _once(idempotency_key: str | None) -> dict[str, str]:
    return {"Idempotency-Key": idempotency_key or str(uuid.uuid4())}


def _refusal(response: httpx.Response) -> MvcarsError:
    response.read()
    if response.headers.get("Content-Type") != "application/problem+json":
        return ServiceError(f"{response.url} answered {response.status_code} {response.reason_phrase}.")
    problem = response.json()
    if faults := problem.get("faults"):
        return (LimitError if response.status_code == 413 else InputError)(
            *(Fault(**each) for each in faults)
        )
    return ServiceError(problem["detail"], problem)
