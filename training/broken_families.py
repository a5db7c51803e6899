"""The residues around selenocysteine (U) and pyrrolysine (O) in prokaryotes' protein families.

Each is a typical member of its family, or a consensus. Most follow sequences in
UniProtKB/Swiss-Prot (CC BY 4.0).
"""

import numpy as np
from Bio.Align import substitution_matrices
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.broken.recoding import LETTERS, RECODED

FAMILIES = {
    "formate dehydrogenase, cytoplasmic": ("TNNVDHCARLUHASTVAGLAT",),
    "formate dehydrogenase, periplasmic": ("LVYIEHQARIUHSPTVPALAE",),
    "formylmethanofuran dehydrogenase": ("GAVIDNTASVUHGPSLLAVQD",),
    "selenophosphate synthase": (
        "KLTQMVKAAGUAAKLGPEDLA",
        "RLTQYSHGAGUGCKISPKVLG",
        "KLTELVKLHGUACKLPSTELE",
    ),
    "glycine reductase A": ("VVFSTTECFVUTAAGAMDLEN",),
    "glycine reductase B": ("GVDAVILTSTUGTCTRCGATM",),
    "proline reductase B": ("GVDAVLLTAGUGTCHRSAVIV",),
    "NiFeSe hydrogenase": (
        "VGRLVRSYDPULGCAVHVLHA",
        "IEMVLRAYDPUYSCAAHMIVE",
        "LEMVIRSYDIULSCAAHVLDR",
    ),
    "heterodisulfide reductase A": ("KTFPTDDCAMUILAPKMVSVA",),
    "hydrogenase subunit delta": ("PVIVAFCCYEUGYGAADLAGT", "KGADAVFVAGUKPGECAYETG"),
    "peroxiredoxin": ("CFYPGDFTFVUATEVSAVAEK",),
    "HesB-like protein": ("YVRIYFAGFGUGGPSFGLALD",),
    "selenoprotein W": ("MKVSIEYCVPUGYLPRAARLA",),
    "monomethylamine methyltransferase": ("AMAGRPGMGVOGPETSLSAQG",),
    "dimethylamine methyltransferase": ("MVEIAGVDGIOIGVGDPLGMP",),
    "trimethylamine methyltransferase": ("YGLPSYVAGTOSDAKIPDNQA",),
}


def context_scores() -> dict[str, NDArray[np.int8]]:
    """For "Sec" and "Pyl": BLOSUM62's score of each letter, as (context, place, letter)."""
    blosum = substitution_matrices.load("BLOSUM62")
    contexts = [context for members in FAMILIES.values() for context in members]
    scores: dict[str, NDArray[np.int8]] = {}
    for name, (_, recoded) in RECODED.items():
        own = [context.replace(recoded, "X") for context in contexts if recoded in context]
        table = [[[blosum[a][b] for b in LETTERS] for a in context] for context in own]
        scores[name] = np.array(table, np.int8)
    return scores
