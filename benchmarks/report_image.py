"""Makes the README's picture of the report, from simulated data: `python -m benchmarks.report_image`."""

import io
from pathlib import Path

from PIL import Image

import mvcars
from benchmarks.browser import READY, chromium
from mvcars import simulate
from mvcars.outputs.report import render_report

TARGET = Path(__file__).parents[1] / "docs/images/report.png"
WIDTH = 1128
# A palette keeps the file small, and the page has few colours.
COLOURS = 256


def main() -> None:
    report = render_report(mvcars.analyze(**simulate.example().arguments))
    with chromium() as browser:
        page = browser.new_page(viewport={"width": WIDTH, "height": 800})
        page.set_content(report.decode())
        page.wait_for_selector(READY)
        bottom = page.locator("#changes figure").first.evaluate("node => node.getBoundingClientRect().bottom")
        picture = page.screenshot(
            full_page=True, clip={"x": 0, "y": 0, "width": WIDTH, "height": bottom + 14}
        )
    TARGET.parent.mkdir(parents=True, exist_ok=True)
    image = Image.open(io.BytesIO(picture)).convert("RGB")
    image.quantize(COLOURS).save(TARGET, optimize=True)
    print(f"{TARGET}: {TARGET.stat().st_size / 1000:.0f} kB")


if __name__ == "__main__":
    main()
