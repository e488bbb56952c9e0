"""Times `tonegate timeline`, start to finish, on one generated video.

python benchmarks/timeline.py [--comments 200000] [--model danmaku] [--texts FILE...]

Scoring dominates, and each distinct text is scored once. Generated texts are nearly all distinct,
which is the slow case; `--texts` draws real ones from files with one comment a line.
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from xml.sax.saxutils import escape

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--comments", type=int, default=200_000)
    parser.add_argument("--model", default="danmaku")
    parser.add_argument("--texts", type=Path, nargs="+", default=[])
    options = parser.parse_args()
    rng = random.Random(0)
    texts = make_texts(options.comments, options.texts, rng)
    with tempfile.TemporaryDirectory() as folder:
        write_video(video := Path(folder, "video.xml"), texts, rng)
        command = [sys.executable, "-m", "tonegate", "timeline", str(video), "--json"]
        command += ["--model", options.model, "--output", str(video.with_suffix(".html"))]
        start = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.PIPE, check=True)
        seconds = time.perf_counter() - start
    result = {
        "comments": json.loads(done.stdout)["comments"],
        "distinct_texts": len(set(texts)),
        "seconds": round(seconds, 1),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
