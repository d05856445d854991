"""One module for each output format, each with `render(report) -> str`. Model text and code stay text in all."""

from importlib import import_module

from ab_review.evidence.gate import Report


def render(report: Report, name: str) -> str:
    """The report in one of `config.FORMATS`. Only that format's module is imported."""
    text: str = import_module(f"{__name__}.review.{name}").render(report)
    return text
