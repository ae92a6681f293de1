"""One machine's share of a sample, for fleets without a scheduler."""

import re
from dataclasses import dataclass

from perfluence.core.errors import InputError
from perfluence.core.types import Codes


@dataclass(frozen=True)
class Shard:
    number: int  # from 1
    count: int

    @staticmethod
    def parse(text: str) -> "Shard":
        match = re.fullmatch(r"\s*([0-9]{1,9})\s*/\s*([0-9]{1,9})\s*", text)
        if match is None or not 1 <= int(match[1]) <= int(match[2]):
            raise InputError(
                f"{text!r} is not a shard", where="--shard", remedy="Write I/N, with I from 1 to N: 2/4."
            )
        return Shard(int(match[1]), int(match[2]))

    def of(self, sample: Codes) -> Codes:
        """Whole configurations, so that their versions stay on one machine. A larger sample moves none."""
        if self.count > len(sample):
            raise InputError(
                f"{len(sample)} configurations cannot fill {self.count} shards",
                where="--shard",
                remedy="Use fewer shards, or a larger sample.",
            )
        return sample[self.number - 1 :: self.count]
