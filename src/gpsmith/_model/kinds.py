"""The kinds of member beside the searches' own GPs. To add one, list it here."""

from gpsmith._model.learnt_metric import LearntMetric
from gpsmith._model.member import Member
from gpsmith._model.windows.member import WindowMember

MEMBER_KINDS: dict[str, type[Member]] = {kind.kind: kind for kind in (LearntMetric, WindowMember)}
