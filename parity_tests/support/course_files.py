"""Files of the course's functions, as users would hand them in."""

import json
from pathlib import Path

STUDENT = Path(__file__).with_name("translation.py").read_text()
PLAIN = Path(__file__).with_name("plain_translation.py").read_text()
# A short run that is bundled, so that a test can check a translation without R.
BUNDLED = {"iters": 500, "hidden_neurons": 1, "learning_rate": 0.1}


def line_of(text, piece):
    """The number of the first line that holds `piece`."""
    return text[: text.index(piece)].count("\n") + 1


def notebook(cells, language="python"):
    code = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": cell.splitlines(True)} for cell in cells]
    return json.dumps({"cells": code, "metadata": {"kernelspec": {"language": language}}, "nbformat": 4}, indent=1)
