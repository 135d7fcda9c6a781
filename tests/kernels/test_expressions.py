import pytest
from expressions import kernels, quick
from hypothesis import given

from gpsmith import Kernel


@quick
@given(kernels(8))
def test_parsing_a_printed_kernel_restores_it(kernel):
    assert Kernel.parse(str(kernel)) == kernel
    assert hash(Kernel.parse(str(kernel))) == hash(kernel)


@quick
@given(kernels(3), kernels(3), kernels(3))
def test_equal_algebra_has_one_form(a, b, c):
    assert (a + b) * c == c * b + a * c
    assert (a * b) * c == a * (c * b)
    assert a + b != a * b


@pytest.mark.parametrize("name", ["CO(GT)", 'say "hi"', "a, b", "2nd", "größe", " x"])
def test_odd_column_names_survive_printing(name):
    kernel = Kernel.parse('SE("{}")'.format(name.replace('"', '""')))
    assert Kernel.parse(str(kernel)) == kernel
    assert kernel != Kernel.parse("SE")


@pytest.mark.parametrize(
    ("text", "place"),
    [("SE + * PER", 5), ("SE + PRE", 5), ("(SE + LIN", 9), ("SE LIN", 3), ("", 0)],
)
def test_a_parse_error_points_at_the_place(text, place):
    with pytest.raises(ValueError, match=r"\^") as caught:
        Kernel.parse(text)
    *_, shown, pointer = str(caught.value).split("\n")
    assert pointer.index("^") - (len(shown) - len(text)) == place


def test_a_misspelt_kernel_gets_a_suggestion():
    with pytest.raises(ValueError, match="Did you mean 'MAT32'"):
        Kernel.parse("MATT32")


def test_kernels_are_immutable():
    with pytest.raises(AttributeError):
        Kernel.parse("SE")._terms = ()


def test_latex_keeps_names_as_text():
    assert (
        Kernel.parse('LIN("a_$") * SE').to_latex()
        == r"\mathrm{LIN}(\text{a\_\$}) \times \mathrm{SE}"
    )
