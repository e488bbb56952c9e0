"""Takes the README's picture of the web page. Needs chromium on PATH.

python benchmarks/screenshot.py --model toxicity
"""

import argparse
import shutil
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))


def main() -> None:
    from support.servers import chromium, running

    from tonegate.serving.app import create_app

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="toxicity")
    parser.add_argument("--text", default="Useful patch, but you are a moron.")
    parser.add_argument("--output", type=Path, default=ROOT / "docs/images/page.png")
    options = parser.parse_args()
    if not shutil.which("chromium"):
        parser.error("there is no chromium on PATH")
    with running(create_app([options.model])) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 960, "height": 400}, device_scale_factor=1.5)
        page.goto(url)
        page.fill("#comment", options.text)
        page.wait_for_selector("#scores tr")
        page.locator("#comment").blur()
        page.screenshot(path=options.output, full_page=True)
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    main()
