"""What scikit-learn needs to know about our estimators."""

from typing import Any

from sklearn.base import BaseEstimator, RegressorMixin


class Regressor(RegressorMixin, BaseEstimator):
    """scikit-learn takes whatever has an attribute `transform` for a transformer.

    So the setting of that name can be written as an attribute, but is read through `get_params`.
    """

    @property
    def transform(self) -> Any:
        raise AttributeError(
            "This is no transformer. Read the setting as get_params()['transform']."
        )

    @transform.setter
    def transform(self, value: Any) -> None:
        self._transform = value

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return {name: self._setting(name) for name in self._get_param_names()}

    def _setting(self, name: str) -> Any:
        return getattr(self, "_transform" if name == "transform" else name)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
