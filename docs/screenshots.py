"""Takes the README's pictures from the invented examples: python -m docs.screenshots"""

import asyncio
import re
import tempfile
from contextlib import ExitStack
from pathlib import Path

from playwright.sync_api import sync_playwright

import diplolens
from diplolens.debugger.app import Debugger
from tests.simulation import chromium

DOCS = Path(__file__).parent


async def app_as_svg(run: Path) -> str:
    with ExitStack() as stack:
        async with Debugger(run, stack).run_test(size=(140, 30)) as pilot:
            await pilot.pause(1)
            await pilot.press(*["down"] * 5)
            await pilot.pause(0.5)
            drawn = pilot.app.export_screenshot()
    return re.sub(r"@font-face \{.*?\}", "", drawn, flags=re.S)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "invented-examples.run")
        diplolens.label(DOCS.parent / "examples" / "posts.csv", run=run)
        drawn = asyncio.run(app_as_svg(run))
        with sync_playwright() as playwright:
            page = chromium(playwright).new_page(viewport={"width": 1200, "height": 900})
            page.set_content(drawn)
            page.locator("svg").first.screenshot(path=DOCS / "debugger.png", omit_background=True)
            page.goto(diplolens.write_report(run).as_uri())
            page.wait_for_selector("body[aria-busy=false]")
            page.screenshot(path=DOCS / "report.png")


if __name__ == "__main__":
    main()
