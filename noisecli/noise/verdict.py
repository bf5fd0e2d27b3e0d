"""The gate."""

from noisecli.records import Verdict


def judge(interval: tuple[float, float], max_noise: float | None, reviewed: bool) -> tuple[Verdict, str]:
    """The verdict on a rate that could be read, and the reason for it."""
    low, high = interval
    if max_noise is None:
        return "ok", "No limit was set; --max-noise sets one."
    if high <= max_noise:
        return "ok", f"The whole interval is at or below the limit of {max_noise * 100:g}%."
    if low > max_noise:
        return "too_noisy", f"The whole interval is above the limit of {max_noise * 100:g}%."
    remedy = "Only more answers in the review would narrow it." if reviewed else "A review narrows it."
    return "inconclusive", f"The interval straddles the limit of {max_noise * 100:g}%. {remedy}"
