"""The job itself, which runs in a child process."""

from functools import partial

from pydantic_core import to_json

from mvcars.analysis import analyze_dataset
from mvcars.inputs.storage import load_dataset
from mvcars.jobs import scores
from mvcars.jobs.child import Context
from mvcars.jobs.leases import StoredResult
from mvcars.jobs.libraries import Libraries
from mvcars.jobs.models import MAX_SUMMARY_BYTES, JobRecord, check_size
from mvcars.jobs.records import dataset_file, result_file
from mvcars.model.options import Options
from mvcars.outputs.stored_result import dump_result

# The part of a job's progress that the analysis covers; storing the result is the rest.
ANALYSIS_SHARE = 0.95


def compute(context: Context, job: JobRecord) -> StoredResult:
    dataset = context.store.read(dataset_file(job.dataset_id), load_dataset)
    options = Options.checked(**job.options)
    result = analyze_dataset(
        Libraries(context.store).added_to(dataset, options),
        options,
        lambda stage, share: context.progress(stage, share * ANALYSIS_SHARE),
    )
    context.progress("storing", ANALYSIS_SHARE)
    summary = to_json(result.summary, inf_nan_mode="null")
    check_size("The job's summary", len(summary), MAX_SUMMARY_BYTES)
    size = context.store.write(result_file(job), partial(dump_result, result))
    return StoredResult(size, summary, scores.encode(result))
