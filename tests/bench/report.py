"""A whole run's figures, and their file."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from loopback import Json
from results import Result


@dataclass
class Report:
    device: Json
    small: bool
    ceiling_gb_per_s: float | None = None
    failures: list[str] = field(default_factory=list)
    rows: list[Result] = field(default_factory=list)
    seconds: float | None = None

    @classmethod
    def read(cls, path: Path) -> "Report":
        """Raises OSError, or ValueError if the file holds something else."""
        try:
            saved = json.loads(path.read_text())
            return cls(**saved | {"rows": [Result(**row) for row in saved["rows"]]})
        except (KeyError, TypeError) as error:
            raise ValueError("it does not hold a benchmark's figures") from error

    def as_json(self) -> str:
        return json.dumps(asdict(self), indent=2) + "\n"

    @property
    def title(self) -> str:
        sizes = ", small sizes" if self.small else ""
        ceiling = (
            f", copy ceiling {self.ceiling_gb_per_s:.0f} GB/s" if self.ceiling_gb_per_s else ""
        )
        return f"{self.device['name']} ({self.device['backend']}{sizes}){ceiling}"

    def share_of_ceiling(self, row: Result) -> float | None:
        ceiling = self.ceiling_gb_per_s
        return row.gb_per_s / ceiling if row.gb_per_s and ceiling else None
