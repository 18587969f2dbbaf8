"""Run the named parts, as in `python -m benchmarks.proteins remote dense`."""

import argparse

from benchmarks.proteins import accuracy, background, published, speed

PARTS = {
    "settings": accuracy.settings,
    "remote": lambda: accuracy.remote("bio"),
    "bare": lambda: accuracy.remote("none"),
    "plm": lambda: accuracy.remote("bio plm"),
    "plm35": lambda: accuracy.remote("bio plm", kernel=accuracy.LARGER),
    "dense": accuracy.dense,
    "background": background.run,
    "published": published.run,
    "spectrum": speed.spectrum,
    "commands": speed.commands,
    "large": speed.large,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks.proteins")
parser.add_argument("parts", nargs="+", choices=PARTS)
for part in parser.parse_args().parts:
    PARTS[part]()
