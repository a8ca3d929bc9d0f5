"""`make fuzz`: each parser in turn, under Atheris and then in a search for time that grows too fast."""

import argparse
import random
import subprocess
import sys
import tempfile
import time

import atheris

with atheris.instrument_imports(include=["gateway", "schemas", "workflows"]):
    from tests.fuzz.properties import PROPERTIES

SHORT, LONG = 4_000, 32_000  # characters
MAX_GROWTH = 24  # linear is 8, and quadratic 64
NOISE_SECONDS = 0.02


def cost(parse, text):
    began = time.process_time()
    parse(text)
    return time.process_time() - began


def search_for_growth(language, seconds):
    """A few words, a few more many times over, and a few at the end: the shape that makes a pattern backtrack."""
    deadline, tried = time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        start, unit, end = (language.text(random.randbytes(random.randint(n, 3))) for n in (0, 1, 0))
        short, long = (start + unit * (size // len(unit)) + end for size in (SHORT, LONG))
        slow = (
            cost(language.parse, long) > NOISE_SECONDS + MAX_GROWTH * cost(language.parse, short)
            for _ in "123"
        )
        if all(slow):
            sys.exit(f"Its time grows too fast on {start!r} + {unit!r} * n + {end!r}")
        tried += 1
    print(f"{tried} long texts", file=sys.stderr)


def fuzz(name, seconds):
    check, language = PROPERTIES[name]
    if language:
        search_for_growth(language, seconds / 3)
        seconds -= seconds // 3

    def run(data):
        try:
            check(data)
        except Exception:
            print(f"{name}({data!r}) fails:", repr(language.text(data)) if language else "", file=sys.stderr)
            raise

    with tempfile.TemporaryDirectory() as crashes:
        flags = [
            f"-max_total_time={seconds}",
            "-max_len=120",
            "-len_control=0",
            "-verbosity=0",
            "-print_final_stats=1",
        ]
        atheris.Setup([name, *flags, "-rss_limit_mb=1024", f"-artifact_prefix={crashes}/"], run)
        atheris.Fuzz()


def main():
    parser = argparse.ArgumentParser(prog="make fuzz ARGS=", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(PROPERTIES)}")
    parser.add_argument("--seconds", type=int, default=60, help="for each")
    given = parser.parse_args()
    if unknown := set(given.names) - set(PROPERTIES):
        parser.error(f"there is no {unknown.pop()}; choose among {', '.join(PROPERTIES)}")
    if len(given.names) == 1:
        fuzz(given.names[0], max(given.seconds, 3))
    failed = []
    for name in given.names or PROPERTIES:  # libFuzzer ends its process
        print(f"== {name}", flush=True)
        if subprocess.call([sys.executable, "-m", "tests.fuzz", name, f"--seconds={given.seconds}"]):
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


main()
