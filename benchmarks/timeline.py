"""Times `tonegate timeline` on one video, and how long its page takes to open in Chromium.

python benchmarks/timeline.py [--comments 200000] [--model danmaku] [--texts FILE...]
python benchmarks/timeline.py --input long-stream.ass

Scoring dominates, and each distinct text is scored once. Generated texts are nearly all distinct,
which is the slow case; `--texts` draws real ones from files with one comment a line.
"""

import argparse
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.sax.saxutils import escape

from playwright.sync_api import sync_playwright

DURATION_S = 2700
WORDS = (
    "这集 太 好看 了 哈哈哈 剧情 有点 无聊 前方高能 演技 真的 不行 打卡 音乐 喜欢 他 为什么 2333 ！"
)


def make_texts(count: int, files: list[Path], rng: random.Random) -> list[str]:
    lines = [line for file in files for line in file.read_text(encoding="utf-8").split("\n")]
    if lines:
        return rng.sample(lines * -(-count // len(lines)), count)
    words = WORDS.split()
    return ["".join(rng.choices(words, k=rng.randint(3, 9))) for _ in range(count)]


def write_video(path: Path, texts: list[str], rng: random.Random) -> None:
    rows = (
        f'<d p="{rng.uniform(0, DURATION_S):.3f},1,25,0,0,0,{rng.randrange(len(texts)):x},{n}">'
        f"{escape(text)}</d>"
        for n, text in enumerate(texts, 1)
    )
    path.write_text(f"<i>{''.join(rows)}</i>", encoding="utf-8")


def time_page(page_file: Path) -> dict[str, float]:
    """The median of three openings, each until the chart and a moment's comments are shown."""
    seconds, busy = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for _ in range(3):
            page = browser.new_page()
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            start = time.perf_counter()
            page.goto(page_file.as_uri())
            page.wait_for_selector(".moment li")
            seconds.append(time.perf_counter() - start)
            metrics = session.send("Performance.getMetrics")["metrics"]
            busy += [metric["value"] for metric in metrics if metric["name"] == "ProcessTime"]
            page.close()
    return {
        "page_megabytes": round(page_file.stat().st_size / 1e6, 1),
        "page_opens_seconds": round(statistics.median(seconds), 2),
        "page_cpu_seconds": round(statistics.median(busy), 2),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comments", type=int, default=200_000)
    parser.add_argument("--model", default="danmaku")
    parser.add_argument("--texts", type=Path, nargs="+", default=[])
    parser.add_argument("--input", type=Path, help="a saved file, in place of a generated one")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        video, page = options.input or Path(folder, "video.xml"), Path(folder, "video.html")
        if not options.input:
            rng = random.Random(0)
            write_video(video, make_texts(options.comments, options.texts, rng), rng)
        command = [sys.executable, "-m", "tonegate", "timeline", str(video), "--json"]
        command += ["--model", options.model, "--output", str(page)]
        start = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
        seconds = round(time.perf_counter() - start, 1)
        comments = json.loads(done.stdout)["comments"]
        print(json.dumps({"comments": comments, "seconds": seconds, **time_page(page)}))


if __name__ == "__main__":
    main()
