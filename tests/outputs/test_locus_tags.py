import json
import re

import pytest

from hmmgene.options import GeneOptions
from hmmgene.running import run, scatter
from hmmgene.running.outputs import OUTPUTS, job_files

TAG = re.compile(r"\b([A-Z]+)_(\d{5})\b")


def test_tags_count_through_the_batches_and_agree_between_files(made_up, write, contents):
    whole = write(made_up(), folder="whole")
    parts = write(*map(made_up, ["draft", "circle", "spliced"]), folder="parts")
    numbers = [int(n) for _, n in TAG.findall((parts / "s.genes.gff3").read_text())]
    assert numbers == sorted(numbers) and set(numbers) == set(range(1, 27))

    def without_prefix(folder):
        prefix = json.loads((folder / "s.genes.json").read_text())["locus_tag_prefix"].encode()
        return {name: text.replace(prefix, b"") for name, text in contents(folder).items()}

    assert without_prefix(parts).items() - without_prefix(whole).items() <= {
        ("s.genes.json", without_prefix(parts)["s.genes.json"])
    }


@pytest.mark.parametrize("prefix", ["ABC", "auto"])
def test_a_prefix_names_the_genes_in_every_file(prefix, made_up, write, contents):
    files = contents(write(made_up("draft"), made_up("spliced"), locus_tag=prefix))
    used = json.loads(files.pop("s.genes.json"))["locus_tag_prefix"]
    assert used == prefix or len(used) == 10
    for name, text in files.items():
        assert not re.search(rb"(draft|spliced)-?_(\d|broken|t?m?r*na)", text), name
        if name not in ("s.contigs.tsv", "s.genes.fsa"):
            assert {found for found, _ in TAG.findall(text.decode())} == {used}, name


def test_the_prefix_follows_name_and_bases_alone(hmmgene, bacterial_dna, write_fasta, tmp_path):
    def prefix(name, bases, *flags):
        path = write_fasta("contigs.fa", {"1": bases})
        hmmgene("genes", path, "-o", tmp_path, "--outputs", "json", "--sample", name, *flags)
        return json.loads((tmp_path / f"{name}.genes.json").read_text())["locus_tag_prefix"]

    bases = bacterial_dna[:3000]
    assert prefix("a", bases) == prefix("a", bases.lower(), "--min-length", 300)
    assert len({prefix("a", bases), prefix("b", bases), prefix("a", f"T{bases[1:]}")}) == 3


@pytest.mark.parametrize("locus_tag", [None, "auto"])
def test_scattering_and_threads_change_no_byte(
    locus_tag, bacterial_dna, write_fasta, tmp_path, contents, monkeypatch
):
    monkeypatch.setattr("hmmgene.io.sequences.samples.BATCH_BASES", 12_000)
    contigs = {f"c{n}": bacterial_dna[5_000 * n :][:5_000] for n in range(9)}
    path, options = write_fasta("s.fa", contigs), GeneOptions(locus_tag=locus_tag)
    plain, threaded, scattered = (
        run.Job("s", path, options, tmp_path / name, OUTPUTS) for name in ("a", "b", "c")
    )
    run.run_job(plain)
    run.run_job(threaded, threads=2)
    model, description, *parts = (tmp_path / name for name in ("model", "head", "0", "1", "2"))
    scatter.prepare_model(scattered, model, description, 1)
    for number, part in enumerate(parts):
        scatter.annotate_part(scattered, model, number, len(parts), part, 1)
    scatter.gather(scattered, description, parts)
    assert contents(plain.folder) == contents(threaded.folder) == contents(scattered.folder)
    certain, possible = job_files(options, "s", OUTPUTS)
    assert set(certain) < contents(plain.folder).keys() < {*certain, *possible}
