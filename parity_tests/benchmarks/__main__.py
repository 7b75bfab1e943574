"""`python -m parity_tests.benchmarks [WORD ...]` times every feature, or those whose row has one of the words.

It needs R, scikit-learn, xgboost, torch, keras and jax, and prints a Markdown table with the worst ratio first.
"""

import sys
from importlib import import_module
from pathlib import Path

from parity_tests.benchmarks.harness import measure

MODULES = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\nCASES = " in path.read_text("utf-8"))


def seconds(value):
    return f"{value:.3g} s" if value >= 1 else f"{value * 1000:.3g} ms"


def run(case):
    ours, our_memory = measure(case.ours, case.one_thread)
    peers = {name: measure(peer, case.one_thread) for name, peer in case.peers.items()}
    fastest = min(peers, key=peers.get)
    ratio = peers[fastest][0] / ours
    cells = (
        *(case.feature, f"{case.size}, one thread" if case.one_thread else case.size, seconds(ours)),
        ", ".join(f"{name} {seconds(peers[name][0])}" for name in sorted(peers, key=peers.get)),
        f"{ratio:.2f}",
        f"{our_memory:.0f} / {peers[fastest][1]:.0f}",
    )
    line = f"| {' | '.join(cells)} |"
    print(line, file=sys.stderr, flush=True)
    return ratio, line


if __name__ == "__main__":
    cases = [(name, case) for name in MODULES for case in import_module(f"parity_tests.benchmarks.{name}").CASES]
    words = sys.argv[1:] or [""]
    rows = sorted(
        run(case) for name, case in cases if any(word in f"{name} {case.feature} {case.size}" for word in words)
    )
    print("| feature | size | nnport | peers | ratio | peak MB, ours / fastest peer's |\n" + "|---" * 6 + "|")
    print(*(line for _, line in rows), sep="\n")
