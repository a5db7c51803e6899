"""Which annotator serves which options.

Each is imported only when it is needed, because a command pays for every import at start-up.
"""

from pathlib import Path

from hmmgene.features import Annotator, Trained
from hmmgene.io.pipes import keeping_pipes
from hmmgene.io.sequences.samples import Sequences
from hmmgene.options import CpgOptions, GeneOptions, Options, SegmentOptions
from hmmgene.running.tasks import is_eukaryote


@keeping_pipes()
def prepare(sequences: Sequences, options: Options, threads: int) -> Annotator:
    """Load, choose or train the sample's model."""
    match options:
        case CpgOptions():
            from hmmgene.annotators.cpg import annotator as cpg

            return cpg.prepare(sequences, options, threads)
        case SegmentOptions():
            from hmmgene.annotators.segment import annotator as segment

            return segment.prepare(sequences, options, threads)
        case GeneOptions(mode="auto"):
            from hmmgene.annotators.auto import annotator as auto

            return auto.prepare(sequences, options, threads)
        case GeneOptions(mode="eukaryote"):
            from hmmgene.annotators.eukaryote import annotator as eukaryote

            return eukaryote.prepare(sequences, options, threads)
        case _:
            from hmmgene.annotators.prokaryote import annotator as prokaryote

            return prokaryote.prepare(sequences, options, threads)


def finds_spliced_genes(sequences: Sequences, options: Options) -> bool:
    """Whether `prepare` would give the eukaryote finder."""
    if not (isinstance(options, GeneOptions) and options.mode == "auto"):
        return is_eukaryote(options)
    from hmmgene.annotators.auto.annotator import looks_eukaryotic

    return looks_eukaryotic(sequences, options)


@keeping_pipes()
def train(
    samples: list[Sequences], annotation: Path | None, options: Options, threads: int
) -> Trained:
    """Fit one model to all of the samples."""
    match options:
        case CpgOptions():
            from hmmgene.annotators.cpg.training import train as train_cpg

            return train_cpg(samples, annotation, options, threads)
        case SegmentOptions():
            from hmmgene.annotators.segment.training import train as train_segment

            return train_segment(samples, annotation, options, threads)
        case GeneOptions(mode="eukaryote"):
            from hmmgene.annotators.eukaryote.training import train as train_eukaryote

            return train_eukaryote(samples, annotation, options, threads)
        case _:
            from hmmgene.annotators.prokaryote.training import train as train_prokaryote

            return train_prokaryote(samples, annotation, options, threads)
