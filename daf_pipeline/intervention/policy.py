"""Applies a published difficulty policy. It needs only the standard library, so a game server can copy it."""

import json
from bisect import bisect_right
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

FORMAT = 1


class Policy:
    """Li et al.'s eq. 6 with guards. It keeps no state, so threads may share it."""

    def __init__(self, document: Mapping[str, Any]) -> None:
        if document.get("format") != FORMAT:
            raise ValueError(f"This class reads policies of format {FORMAT}, not {document.get('format')}.")
        self.document = document

    @classmethod
    def load(cls, path: Path | str) -> Self:
        """Reads what `daf experiment policy` wrote."""
        return cls(json.loads(Path(path).read_bytes()))

    def decide(
        self,
        player_id: str | int,
        level_id: str | int,
        level_attempt: int,
        session_attempt: int,
        adjusted_today: int,
    ) -> str | None:
        """The name of the adjustment for the attempt about to be played, or None to leave it alone.

        Both attempt numbers start at 1. `adjusted_today` counts this player's adjusted attempts so far today.
        """
        if level_attempt < 1 or session_attempt < 1:
            raise ValueError("Attempts are numbered from 1.")
        flow = self.document["players"].get(str(player_id))
        challenge = self.document["level_challenges"].get(str(level_id))
        if flow is None or challenge is None or adjusted_today >= self.document["max_daily_adjustments"]:
            return None
        name, gain = self.best_adjustment(max(flow[0] * challenge + flow[1], 1), level_attempt, session_attempt)
        return name if gain > self.document["min_gain"] else None

    def best_adjustment(self, expected: float, level_attempt: int, session_attempt: int) -> tuple[str | None, float]:
        """The adjustment with the lowest hazard, and its gain over leaving the attempt alone."""
        edges, gains = self.document["ppd_edges"], self.document["pass_gains"]
        pass_bin = bisect_right(edges, attempt_ppd(expected, level_attempt, is_win=True))
        fail_bin = bisect_right(edges, attempt_ppd(expected, level_attempt, is_win=False))
        pass_gain = gains[min(session_attempt, len(gains)) - 1][pass_bin][fail_bin]
        if pass_gain < 0 and level_attempt > self.document["max_held_attempts"]:
            return None, 0

        best_name, best_gain = None, 0.0
        for adjustment in self.document["adjustments"]:
            effect = adjustment["effect"]
            chance = 1 if effect == "pass" else 0 if effect == "fail" else min(1 / (expected * effect), 1)
            if (gain := (chance - 1 / expected) * pass_gain) > best_gain:
                best_name, best_gain = adjustment["name"], gain
        return best_name, best_gain


def attempt_ppd(expected: float, level_attempt: int, is_win: bool) -> float:
    """Effort minus expected effort. After a failure the rest of the expected remains, and at least one."""
    return level_attempt - expected if is_win else max(level_attempt + 1 - expected, 0)
