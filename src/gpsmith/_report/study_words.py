"""Sentences on a study, which the command `status` and the report share."""

from collections.abc import Mapping
from typing import Any

from gpsmith._bayesopt.outlook import Outlook


def shown(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def settings_text(params: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={shown(value)}" for name, value in params.items())


def gain_text(outlook: Outlook | None, n_untried: int | None, name: str) -> str:
    """Say what the model expects of further trials, or nothing while it cannot tell."""
    if n_untried == 0:
        return "Nothing is left to try: all points were tried, or are pending."
    if outlook is None:
        return ""
    rest = (
        "anywhere in the space" if n_untried is None else f"among the {n_untried:,} untried points"
    )
    next_trial, in_all = (f"{float(f'{gain:.2g}'):g}" for gain in outlook)
    return (
        f"Expected gain in {name}: {next_trial} from the next trial, "
        f"and {in_all} from the best {rest}."
    )
