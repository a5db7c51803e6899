"""Predicted regions, such as CpG islands, against reference regions."""

from collections.abc import Sequence

from hmmgene.evaluate.measures import Result, base_rates, calibration, covered_bases, rates
from hmmgene.io.annotations.feature_file import FeatureRow


def compare_regions(predicted: Sequence[FeatureRow], reference: Sequence[FeatureRow]) -> Result:
    """A region is matched when any of its bases lies in a region of the other side."""
    calls, real = [region[:3] for region in predicted], [region[:3] for region in reference]
    right = (covered_bases(calls, real) > 0).tolist()
    found = int((covered_bases(real, calls) > 0).sum())
    outcomes = [(region.score, hit) for region, hit in zip(predicted, right, strict=True)]
    return {
        "accuracy": {
            "base": base_rates(calls, real),
            "region": rates(
                found=found, reference=len(real), right=sum(right), predicted=len(calls)
            ),
        },
        "details": {},
        "calibration": calibration({"region": outcomes}),
    }
