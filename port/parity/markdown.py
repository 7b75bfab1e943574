"""The R code in an R Markdown or Quarto document."""

import json
import re

_FENCE = re.compile(r"\s*(`{3,})(.*)")
_R_CHUNK = re.compile(r"\s*\{[rR]([\s,].*)?\}\s*")
_NOT_EVALUATED = re.compile(r"\beval\s*=\s*F(ALSE)?\b|^\s*#\|\s*eval:\s*(false|FALSE|no)\b")
_HEADER = re.compile(r"\s*(---\s*\n.*?\n(---|\.\.\.))\s*\n", re.DOTALL)


def r_chunks(document: str, *, unevaluated: bool = False) -> str:
    """The document with all but its R chunks blanked, so that R's line numbers are the file's.

    Chunks marked `eval = FALSE` are kept only with `unevaluated`.
    """
    lines = document.split("\n")
    code = [""] * len(lines)
    opening: re.Match[str] | None = None
    start = 0
    for number, line in enumerate([*lines, None]):
        fence = None if line is None else _FENCE.fullmatch(line)
        if opening is None:
            if fence and "`" not in fence[2]:
                opening, start = fence, number + 1
        elif line is None or (fence and len(fence[1]) >= len(opening[1]) and not fence[2].strip()):
            options = [opening[2], *(text for text in lines[start:number] if text.lstrip().startswith("#|"))]
            if _R_CHUNK.fullmatch(opening[2]) and (unevaluated or not any(map(_NOT_EVALUATED.search, options))):
                code[start:number] = lines[start:number]
            opening = None
    return "\n".join(code)


def with_parameters(code: str, document: str) -> str:
    """A document's R code, with a first line that sets `params` if its header declares them and the code uses them."""
    header = _HEADER.match(document)
    if not (header and "\nparams:" in header[1] and re.search(r"\bparams\b", code)):
        return code
    lines = ", ".join(json.dumps(line, ensure_ascii=False) for line in header[1].split("\n"))
    return f"params <- lapply(knitr::knit_params(c({lines})), function(parameter) parameter$value)" + code
