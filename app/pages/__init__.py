"""The web application. It calls the same operations as the API's routes, and words their answers.

On its pages a dataset is a study, and a job is an analysis.
"""

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from app.pages import analysis_pages, new_analysis, new_study, sessions, study_pages


def add_pages(app: FastAPI) -> None:
    for part in (sessions, new_study, study_pages, new_analysis, analysis_pages):
        app.include_router(part.router, include_in_schema=False)
    app.mount("/assets", StaticFiles(packages=[(__name__, "assets")]))
