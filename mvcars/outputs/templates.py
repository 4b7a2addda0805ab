"""The settings that the report's templates share with the web application's."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from mvcars.model.findings import counted
from mvcars.outputs import wording


def templates_of(package: str) -> Environment:
    """The templates in a package's folder of that name. They escape all text that is not marked safe."""
    templates = Environment(
        loader=PackageLoader(package),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.filters |= {"n": "{:,}".format, "counted": counted, "percent": wording.percent}
    templates.globals["wording"] = wording
    return templates
