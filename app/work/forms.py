"""What the parts of an upload's form mean."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, Field, ValidationError

from app.http.documents import AnswerFormat, Tags, WebhookUrl, takes_list
from app.http.problems import validation_fault
from app.work.multipart import Part, split
from app.work.reading import UploadedFiles
from mvcars.inputs.source import Source
from mvcars.jobs.child import Context
from mvcars.jobs.failures import abridged
from mvcars.model.dataset import UNNAMED
from mvcars.model.errors import Fault, InputError, LimitError
from mvcars.model.options import Options, ReadOptions

M = TypeVar("M", bound=BaseModel)

FILES = {
    "primary": "The matrix or export to test.",
    "samples": "The sample sheet.",
    "auxiliary": "A second view. Further ones are named: auxiliary.NAME.",
    "parents": "Each feature's parent in the second view; parents.NAME for a named one.",
    "feature_data": "Facts about each feature.",
    "gene_sets": "Gene sets to test, as a GMT file.",
}
REQUIRED = ("primary", "samples")
PER_VIEW = ("auxiliary", "parents", "auxiliary_scale")
# These can also be given as PART.NAME.
NAMED = (*PER_VIEW, "comparisons")
MAX_FIELD_BYTES = 10_000
# No table is this short and on one line; a path is.
PATH_BYTES = 1000


class DatasetFields(BaseModel):
    tags: Tags = Field(default_factory=list)


class AnalyzeFields(DatasetFields):
    webhook: WebhookUrl = None
    format: Annotated[AnswerFormat, Field(description="The table's format, or html for the report.")] = (
        AnswerFormat("tsv")
    )


@dataclass
class Form:
    """A form, with whatever could be made of it. `files` is None if they cannot be read."""

    fingerprint: list[tuple[str, str]]  # what a retry must repeat: the same parts, in any order
    files: UploadedFiles | None = None
    fields: AnalyzeFields = field(default_factory=AnalyzeFields)
    options: Options | None = None
    faults: list[Fault] = field(default_factory=list)


def read_form(context: Context, body: Path, content_type: str, with_options: bool) -> Form:
    return form_of(split(body, content_type, context.settings.min_free_bytes), with_options)


def form_of(parts: list[Part], with_options: bool) -> Form:
    form = Form(sorted((part.name, part.digest()) for part in parts))
    own = AnalyzeFields if with_options else DatasetFields
    models: list[type[BaseModel]] = [ReadOptions, own, *([Options] if with_options else [])]
    known = {name: facts for model in models for name, facts in model.model_fields.items()}
    files: defaultdict[str, dict[str, Source]] = defaultdict(dict)
    texts: dict[str, Any] = {}
    named: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for part in parts:
        name, view = _split(part.name)
        try:
            if name in FILES:
                if source := _source(part):
                    _put(files[name], view, source, part)
            elif name not in known or part.filename:
                raise _refusal(part, *_unknown(name, [*FILES, *known]))
            elif text := _text(part):
                if name != part.name:
                    _put(named[name], view, text, part)
                elif takes_list(known[name]):
                    texts.setdefault(name, []).append(text)
                else:
                    _put(texts, name, text, part)
        except LimitError:
            raise
        except InputError as error:
            form.faults += error.faults
    if scales := named["auxiliary_scale"]:
        texts["auxiliary_scale"] = dict.fromkeys(files["auxiliary"], texts.get("auxiliary_scale", "auto"))
        texts["auxiliary_scale"] |= scales
    if comparisons := named["comparisons"]:
        if "comparisons" in texts:
            cause, fix = (
                "Some comparisons are named and some are not.",
                "Write each as comparisons.NAME, or none.",
            )
            form.faults.append(Fault(cause, fix, place=_place("comparisons")))
        texts["comparisons"] = comparisons
    if len(texts.get("condition", ())) == 1:
        (texts["condition"],) = texts["condition"]

    refused = {fault.place for fault in form.faults}
    for name in REQUIRED:
        if not files[name] and _place(name) not in refused:
            form.faults.append(Fault("It is missing.", f"Add it, as in -F {name}=@FILE.", place=_place(name)))
    reading = _validated(ReadOptions, texts, form.faults)
    form.fields = AnalyzeFields(**vars(_validated(own, texts, form.faults) or own()))
    form.options = _validated(Options, texts, form.faults) if with_options else None
    if reading and all(files[name] for name in REQUIRED):
        primary, samples = (files[name][UNNAMED] for name in REQUIRED)
        facts, sets = (files[name].get(UNNAMED) for name in ("feature_data", "gene_sets"))
        form.files = UploadedFiles(
            primary, samples, files["auxiliary"], files["parents"], facts, reading, sets
        )
    form.faults = list(abridged(InputError(*form.faults)).faults)
    return form


def schema(with_options: bool) -> dict[str, Any]:
    """The form, for the OpenAPI document."""
    file = {"type": "string", "format": "binary"}
    properties: dict[str, Any] = {name: file | {"description": text} for name, text in FILES.items()}
    for model in (ReadOptions, Options, AnalyzeFields) if with_options else (ReadOptions, DatasetFields):
        described = model.model_json_schema()
        for name, facts in described["properties"].items():
            # A form has no null and no mapping: of a union, its list or else its first member stands for it.
            members = facts.pop("anyOf", [{}])
            facts |= next((each for each in members if each.get("type") == "array"), members[0])
            if facts.get("type") == "array":
                facts.pop("default", None)
            if reference := facts.pop("$ref", None):
                facts = described["$defs"][reference.rpartition("/")[2]] | facts
            properties[name] = {word: value for word, value in facts.items() if value is not None}
    return {"type": "object", "properties": properties, "required": list(REQUIRED)}


def _split(part_name: str) -> tuple[str, str]:
    """`auxiliary.rna` is the part `auxiliary` of the view `rna`."""
    name, _, view = part_name.partition(".")
    return (name, view) if name in NAMED and view else (part_name, UNNAMED)


def _source(part: Part) -> Source | None:
    if not part.filename and part.path.stat().st_size < PATH_BYTES:
        content = part.path.read_bytes()
        if not content:  # a browser's file input that was left empty
            return None
        if b"\n" not in content:
            raise _refusal(part, "It is text, not a file.", f"With curl, write -F {part.name}=@FILE.")
    return Source(part.filename or part.name, part.path)


def _text(part: Part) -> str:
    if part.path.stat().st_size > MAX_FIELD_BYTES:
        cause = f"The field is longer than {MAX_FIELD_BYTES:,} bytes."
        raise LimitError(Fault(cause, "Shorten it.", place=_place(part.name)))
    try:
        return part.path.read_bytes().decode()
    except UnicodeDecodeError:
        raise _refusal(part, "It is not UTF-8 text.", "Send it as UTF-8.") from None


def _unknown(name: str, known: list[str]) -> tuple[str, str]:
    if name in known:
        return "It is a file, where a value is expected.", f"With curl, write -F {name}=VALUE."
    if name in Options.model_fields:
        return "This option belongs to a job, not to an upload.", "Send it to /v1/jobs or /v1/analyze."
    return "There is no such part.", f"Use {', '.join(known)}."


def _put(values: dict[str, Any], name: str, value: object, part: Part) -> None:
    if name in values:
        several = ", or name each view, as in auxiliary.rna" if part.name in PER_VIEW else ""
        raise _refusal(part, "It is given twice.", f"Send it once{several}.")
    values[name] = value


def _validated(model: type[M], texts: dict[str, Any], faults: list[Fault]) -> M | None:
    try:
        return getattr(model, "checked", model)(**{n: texts[n] for n in model.model_fields if n in texts})
    except InputError as error:
        faults += error.faults
    except ValidationError as error:
        faults += map(validation_fault, error.errors())
    return None


def _refusal(part: Part, cause: str, fix: str) -> InputError:
    return InputError(Fault(cause, fix, place=_place(part.name)))


def _place(name: str) -> str:
    return f"form part {name}"
