"""scikit-learn's conventions for settings. Importing it would be a fifth of a short forecast."""

import inspect
from typing import Any, Self

from gpsmith._runtime.checks import suggestion


class Settings:
    """The arguments of `__init__` are attributes of the same names, so `clone` works."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the settings by name."""
        return {name: getattr(self, name) for name in sorted(self._defaults())}

    def set_params(self, **settings: Any) -> Self:
        """Change some settings."""
        known = self._defaults()
        for name in settings.keys() - known.keys():
            kind = type(self).__name__
            raise ValueError(f"A {kind} has no setting {name!r}.{suggestion(name, known)}")
        vars(self).update(settings)
        return self

    def __repr__(self) -> str:
        defaults = self._defaults()
        texts = {name: " ".join(repr(value).split()) for name, value in self.get_params().items()}
        given = (
            f"{name}={text:.80}" for name, text in texts.items() if text != repr(defaults[name])
        )
        return f"{type(self).__name__}({', '.join(given)})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.base import BaseEstimator

        return BaseEstimator().__sklearn_tags__()

    @classmethod
    def _defaults(cls) -> dict[str, Any]:
        return {name: each.default for name, each in inspect.signature(cls).parameters.items()}
