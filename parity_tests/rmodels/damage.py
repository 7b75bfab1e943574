"""`python -m parity_tests.rmodels.damage COPIES` reads damaged copies of the stored files, with memory and time capped.

It prints each copy that ends in anything but a result or a ValueError, and then the counts of those two.
"""

import gzip
import random
import resource
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path

import port
from parity_tests.rmodels.harness import HERE
from port.r import rds

MOST_BYTES = 3 * 2**30
MOST_SECONDS = 10  # of processor time, for one copy
NUMBERS = (0, 1, 2, 3, 6, 13, 14, 16, 19, 21, 238, 254, 255, 1000, 2**31 - 1, 2**31, 2**32 - 1)


def originals():
    """Each stored file's bytes, unpacked so that the damage reaches the reader, and any new rows for it."""
    for path in sorted((HERE / "stored").glob("*.rds")):
        for _, made in rds.read_objects(path)[""].items():
            content = (made["extra"] if made["extra"].kind == "raw" else made["fit"]).value.tobytes()
            rows = rds.to_python(made["new"]) if made["new"].inherits("data.frame") else None
            if len(content) > 100:
                yield gzip.decompress(content) if content.startswith(b"\x1f\x8b") else content, rows


def damaged(content, rng):
    at = rng.randrange(len(content))
    return rng.choice(
        [
            content[:at],
            content[:at] + content[at + rng.randint(1, 16) :],
            content[:at] + bytes([content[at] ^ 1 << rng.randrange(8)]) + content[at + 1 :],
            content[:at] + rng.randbytes(1) + content[at + 1 :],
            content[:at] + rng.choice(NUMBERS).to_bytes(4) + content[at + 4 :],
        ]
    )


def use(path, rows):
    result = port.read_rds(path)
    str(result)
    if hasattr(type(result), "predict") and rows is not None:
        result.predict(rows)


def too_slow(*_):
    raise KeyboardInterrupt("out of time")  # which no handler in the library catches


def main(copies):
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_AS, (MOST_BYTES, MOST_BYTES))
    signal.signal(signal.SIGPROF, too_slow)
    warnings.simplefilter("ignore")
    files, outcomes = list(originals()), Counter()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "damaged.rds")
        for seed in range(copies):
            content, rows = files[seed % len(files)]
            path.write_bytes(damaged(content, random.Random(seed)))
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
            try:
                use(path, rows)
                outcomes["read"] += 1
            except ValueError:
                outcomes["refused"] += 1
            except (Exception, KeyboardInterrupt) as error:
                print(f"seed {seed}: {error!r} at {traceback.extract_tb(error.__traceback__)[-1]}")
    print(outcomes["read"], outcomes["refused"])


if __name__ == "__main__":
    main(int(sys.argv[1]))
