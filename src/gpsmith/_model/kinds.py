"""The kinds of member beside the searches' own GPs. To add one, list it here."""

from gpsmith._model.member import Member
from gpsmith._model.windows.member import WindowMember

MEMBER_KINDS: dict[str, type[Member]] = {WindowMember.kind: WindowMember}
