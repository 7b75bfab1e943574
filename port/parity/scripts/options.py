"""What the user asked of one run of `verify`."""

from collections.abc import Mapping
from dataclasses import dataclass

from port.parity.comparing.closeness import Standard
from port.parity.comparing.rules import UsersRule


@dataclass(frozen=True)
class Options:
    rules: Mapping[str, UsersRule]  # by R's name, with those that --map and --skip stand for
    standard: Standard
    sample: bool  # a sample of the calls will do

    def rule(self, name: str) -> UsersRule:
        return self.rules.get(name, UsersRule())

    def standard_for(self, name: str) -> Standard:
        return self.rule(name).standard(self.standard)
