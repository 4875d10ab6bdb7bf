"""How often the report's 95% intervals cover the true share, in seeded simulations."""

from playwright.sync_api import sync_playwright

from benchmarks.common import row
from tests import simulation


def main() -> None:
    row(*simulation.World._fields, "Corrected", "As labelled")
    with sync_playwright() as playwright:
        browser = simulation.chromium(playwright)
        for world in simulation.WORLDS:
            row(*world, *(f"{x:.1%}" for x in simulation.coverage(browser, world, 4000).values()))


if __name__ == "__main__":
    main()
