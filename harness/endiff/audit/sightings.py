"""What one artefact holds of a model."""

from dataclasses import dataclass, field

from endiff.audit.search import Match
from endiff.audit.tensors import Tensor


@dataclass(frozen=True)
class Doubt:
    """Bytes that read as a tensor in the wrong order, and may be something else."""

    match: Match
    bars_pass: bool  # whatever --min-found is; otherwise the tensor only counts as not found


@dataclass
class Sightings:
    """A tensor can be both right and wrong, in two places."""

    right: set[Tensor] = field(default_factory=set)
    wrong: dict[Tensor, list[Match]] = field(default_factory=dict)
    doubts: dict[Tensor, Doubt] = field(default_factory=dict)
    unclear: dict[Tensor, Match] = field(default_factory=dict)  # its bytes are there, and prove nothing
    unexplained: int = 0  # bytes that could hold weights, and belong to no long tensor

    def add(self, match: Match) -> None:
        if match.form.is_right:
            self.right.add(match.tensor)
        else:
            self.wrong.setdefault(match.tensor, []).append(match)

    def holds(self, tensor: Tensor) -> bool:
        return tensor in self.right or tensor in self.wrong
