"""The R code in an R Markdown or Quarto document."""

import json
import re
from collections.abc import Iterator

_FENCE = re.compile(r"\s*(`{3,})(.*)")
_R_CHUNK = re.compile(r"\s*\{[rR]([\s,].*)?\}\s*")
_NOT_EVALUATED = re.compile(r"\beval\s*=\s*F(ALSE)?\b|^\s*#\|\s*eval:\s*(false|FALSE|no)\b")
# Its value ends at a comma that is not within brackets.
_EVAL_OPTION = re.compile(r"(\beval\s*=|#\|\s*eval:(\s*!expr)?)(?P<condition>([^,(){}]|\(([^()]|\([^()]*\))*\))+)")
_CONSTANTS = dict.fromkeys(("T", "true", "yes"), "TRUE") | dict.fromkeys(("F", "false", "no"), "FALSE")
_EVAL_OFF = re.compile(r"^\s+eval:\s*false\b", re.MULTILINE)
_DEFAULT_EVAL = re.compile(r"opts_chunk\$set\(.*\beval\s*=", re.DOTALL)
_INLINE_R = re.compile(r"(?<!`)`(?:r|\{r\}) +([^`]+)`")
_HEADER = re.compile(r"\s*(---\s*\n.*?\n(---|\.\.\.))\s*\n", re.DOTALL)


def r_chunks(document: str, *, unevaluated: bool = False) -> str:
    """The document with all but its R chunks blanked, so that R's line numbers are the file's.

    Chunks marked `eval = FALSE` are kept only with `unevaluated`.
    """
    lines = document.split("\n")
    code = [""] * len(lines)
    for inside, options in _fenced_blocks(lines):
        if _R_CHUNK.fullmatch(options[0]) and (unevaluated or not any(map(_NOT_EVALUATED.search, options))):
            code[inside] = lines[inside]
    return "\n".join(code)


def as_knitted(document: str) -> str:
    """`r_chunks` with the R inside the prose, and with each chunk under the condition on which knitr runs it."""
    lines, header = document.split("\n"), _HEADER.match(document)
    code = ["; ".join(_INLINE_R.findall(line)) for line in lines] + [""]
    default = "FALSE" if header and _EVAL_OFF.search(header[1]) else "TRUE"
    if header:
        code[: header[1].count("\n") + 1] = [""] * (header[1].count("\n") + 1)
    for inside, options in _fenced_blocks(lines):
        found = next(filter(None, map(_EVAL_OPTION.search, options)), None)
        condition = found["condition"].strip() if found else default
        condition = _CONSTANTS.get(condition, condition) if _R_CHUNK.fullmatch(options[0]) else "FALSE"
        opening, closing = ("", "") if condition in ("TRUE", "FALSE") else (f"if ({_as_flag(condition)}) {{", "}")
        kept = [""] * len(lines[inside]) if condition == "FALSE" else lines[inside]
        code[inside.start - 1 : inside.stop + 1] = [opening, *kept, closing]
        if _DEFAULT_EVAL.search("\n".join(kept)):
            default = "knitr::opts_chunk$get('eval')"
    return "\n".join(code)


def _as_flag(condition: str) -> str:
    """knitr also takes the numbers of the statements to run."""
    refusal = "stop('nnport takes only TRUE or FALSE for the option eval')"
    return f"(function(flag) if (is.logical(flag)) flag else {refusal})({condition})"


def _fenced_blocks(lines: list[str]) -> Iterator[tuple[slice, list[str]]]:
    """The lines inside each block, and its options: the rest of its opening line, and any lines that start with #|."""
    opening: re.Match[str] | None = None
    start = 0
    for number, line in enumerate([*lines, None]):
        fence = None if line is None else _FENCE.fullmatch(line)
        if opening is None:
            if fence and "`" not in fence[2]:
                opening, start = fence, number + 1
        elif line is None or (fence and len(fence[1]) >= len(opening[1]) and not fence[2].strip()):
            yield (
                slice(start, number),
                [opening[2], *(text for text in lines[start:number] if text.lstrip().startswith("#|"))],
            )
            opening = None


def with_parameters(code: str, document: str) -> str:
    """A document's R code, with a first line that sets `params` if its header declares them and the code uses them."""
    header = _HEADER.match(document)
    if not (header and "\nparams:" in header[1] and re.search(r"\bparams\b", code)):
        return code
    lines = ", ".join(json.dumps(line, ensure_ascii=False) for line in header[1].split("\n"))
    return f"params <- lapply(knitr::knit_params(c({lines})), function(parameter) parameter$value)" + code
