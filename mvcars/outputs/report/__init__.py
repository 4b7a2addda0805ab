"""The HTML report: one file that needs no network."""

from mvcars.outputs.report.page import CONTENT_SECURITY_POLICY, render_report

__all__ = ["CONTENT_SECURITY_POLICY", "render_report"]
