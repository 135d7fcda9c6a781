"""What the commands print of a kernel."""

from gpsmith import Kernel
from gpsmith._cli.printing import kernel_text


def test_a_long_kernel_is_cut_short_unless_it_is_asked_for():
    long = Kernel.parse(" + ".join(f"SE(column{i})" for i in range(23)))
    text = kernel_text(long, is_full=False)
    assert text.endswith(f" + {23 - text.count('SE')} more terms (see --full-kernels)")
    assert len(text) < 100
    assert Kernel.parse(kernel_text(long, is_full=True)) == long
    short = Kernel.parse("LIN + PER * SE + MAT32")
    assert kernel_text(short, is_full=False) == str(short)
