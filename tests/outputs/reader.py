"""What a reader of the report sees, for the tests in a browser."""

import csv
import io

# Where each point is drawn, as the name on the axis that is nearest to it.
POINTS_BY_TICK = """node => {
  const middle = (each) => { const box = each.getBoundingClientRect(); return box.left + box.width / 2; };
  const ticks = [...node.querySelectorAll(".xtick text")].map((tick) => tick.textContent);
  const { left, width } = node.querySelector(".nsewdrag").getBoundingClientRect();
  const tickOf = (point) => ticks[Math.floor((ticks.length * (middle(point) - left)) / width)];
  return [...node.querySelectorAll(".scatterlayer .point")].map(tickOf);
}"""


def traces(plot):
    plot.locator(".main-svg").first.wait_for()
    return plot.evaluate("node => node.data")


def listed(report):
    return report.locator("#rows [data-row] .link").all_inner_texts()


def opened(report, feature):
    """The plots of a feature's dialog, one for each view."""
    report.evaluate("document.querySelector('#feature').close()")
    report.fill("#search", feature)
    report.click("#rows [data-row] .link >> nth=0")
    report.wait_for_selector(".details .plot:not([data-drawn])", state="detached")
    return report.locator(".details .plot").all()


def values_by_group(plot):
    return {
        each["name"]: dict(zip(each["text"], each["y"], strict=True))
        for each in traces(plot)
        if "text" in each
    }


def downloaded(report, button):
    with report.expect_download() as download:
        report.click(button)
    return download.value.path().read_bytes()


def csv_rows(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def paste(report, text):
    report.locator("#search").evaluate(
        """(node, text) => {
          const clipboardData = new DataTransfer();
          clipboardData.setData("text/plain", text);
          node.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
        }""",
        text,
    )


def copied(report, button):
    """What the button puts on the clipboard, as pasting shows it."""
    report.click(button)
    report.evaluate("document.body.append(Object.assign(document.createElement('textarea'), {id: 'pad'}))")
    report.press("#pad", "Control+V")
    return report.locator("#pad").evaluate("node => { node.remove(); return node.value; }")
