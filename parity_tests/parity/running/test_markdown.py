"""The R chunks of a document."""

from hypothesis import given
from hypothesis import strategies as st

from port.parity.running.markdown import r_chunks


@given(
    st.lists(
        st.sampled_from(["```", "```{r}", "````{r a}", "````", "```{rcpp}", "#| eval: false", "x", "", " ```{R}\r"])
        | st.text()
    )
)
def test_extraction_keeps_each_line_in_place_or_blanks_it(pieces):
    document = "\n".join(pieces)
    pairs = zip(document.split("\n"), r_chunks(document).split("\n"), strict=True)
    assert all(kept in ("", line) for line, kept in pairs)


def test_unevaluated_and_quoted_chunks_are_left_out():
    document = "```{r}\na\n```\n```{r}\n#| eval: false\nb\n```\n````md\n```{r}\nc\n```\n````\n```{r}\nd"
    assert r_chunks(document).split() == ["a", "d"]
