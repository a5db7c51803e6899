"""Planning jobs and doing their work, without Snakemake."""

import itertools
import json
import os
import random
from pathlib import Path

import pytest

from hmmgene.annotators.segment.model import EXAMPLES
from hmmgene.io.sequences import samples as sequences
from hmmgene.workflow import finish, steps
from hmmgene.workflow.config import read_config
from hmmgene.workflow.costs import cost_of
from hmmgene.workflow.plan import STEPS, plan_jobs
from hmmgene.workflow.samples import requested_work
from hmmgene.workflow.work import ATTEMPTS, is_done

RESULTS = Path("results")
REFERENCE = "##gff-version 3\nc\t.\tCDS\t1794\t2096\t.\t+\t0\tID=x\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, write_fasta, bacterial_dna):
    monkeypatch.chdir(tmp_path)
    for number, name in enumerate("abc"):
        write_fasta(f"{name}.fa", {"c": bacterial_dna[number * 6000 : (number + 1) * 6000]})
    write_sheet("sample,fasta", "a,a.fa", "b,b.fa", "c,c.fa")


def write_sheet(*rows):
    Path("sheet.csv").write_text("\n".join(rows))


def plan(cores=2, **settings):
    config = read_config({"samples": "sheet.csv"} | settings)
    results = Path(config.results)
    works = requested_work(config, results)
    jobs = plan_jobs(works, lambda work: is_done(results, work), config, cores)
    return works, sorted(jobs, key=lambda job: STEPS.index(job.step)), results


def run(**settings):
    """Returns the ids of the work that was planned."""
    _, jobs, results = plan(**settings)
    name = os.urandom(4).hex()
    for job in jobs:
        steps.do_all(job.works, results, name, False, 1, 1)
    return {work.id for job in jobs for work in job.works}


def files(results):
    return {path.name: path.read_bytes() for path in Path(results).glob("[!.]*.*")}


def errors(caplog, **settings):
    works, _, results = plan(**settings)
    caplog.clear()
    finish.name_failures(works, results)
    return [record.getMessage() for record in caplog.records if record.levelname == "ERROR"]


def test_only_what_changed_is_computed(write_fasta, bacterial_dna):
    assert run() == {"a.genes", "b.genes", "c.genes"}
    assert run() == run(cores=7, batch_minutes=1, threads=3, code="auto") == set()
    (RESULTS / "b.coding.forward.bw").unlink()
    assert run() == {"b.genes"}
    write_fasta("a.fa", {"c": bacterial_dna[50_000:56_000]})
    assert run() == {"a.genes"}

    Path("mask.bed").write_text("c\t10\t20\n")
    write_sheet("sample,fasta,mask", "d,a.fa", "c,c.fa,mask.bed", "b,b.fa", "a,a.fa")
    assert run() == {"c.genes", "d.genes"}
    Path("mask.bed").write_text("c\t10\t2000\n")
    assert run() == {"c.genes"}


def test_a_new_version_recomputes(monkeypatch):
    run()
    monkeypatch.setattr("hmmgene.workflow.work.__version__", "99")
    assert len(run()) == 3


def test_fewer_outputs_cost_nothing_and_outdated_files_go():
    run()
    assert run(outputs="gff3") == set()
    assert (RESULTS / "a.proteins.faa").exists()
    assert len(run(outputs="gff3", min_length=300)) == 3
    assert not (RESULTS / "a.proteins.faa").exists()
    assert len(run(min_length=300)) == 3


def test_a_new_reference_repeats_only_the_evaluation(caplog):
    write_sheet("sample,fasta,reference", "a,a.fa,a.gff3")
    assert run() == {"a.genes", "a.genes.evaluation"}
    assert errors(caplog) == ["sample a failed: a.gff3: no such file or directory"]
    Path("a.gff3").write_text(REFERENCE)
    assert run() == {"a.genes.evaluation"}
    result = json.loads((RESULTS / "a.genes.evaluation.json").read_text())
    assert result["accuracy"]["gene"]["recall"] == 100


def test_a_failure_spares_earlier_results_and_other_samples(caplog):
    run()
    before = files(RESULTS)
    Path("b.fa").write_text(">p\nMKVLAAGIVGLLLAQWEFPE\n")
    assert run() == run() == {"b.genes"}
    assert files(RESULTS) == before
    [error] = errors(caplog)
    assert error.startswith("sample b failed: b.fa")


def test_one_model_serves_many_samples(write_fasta, bacterial_dna, caplog):
    write_sheet("sample,fasta,model", "a,a.fa,m", "b,b.fa,m", "c,c.fa")
    models = {"m": {"fasta": "whole.fa"}}
    run(models=models)
    assert [error.partition(":")[0] for error in errors(caplog, models=models)] == [
        "model m failed",
        "sample a failed",
        "sample b failed",
    ]
    write_fasta("whole.fa", {"w": bacterial_dna[:150_000]})
    assert run(models=models) == {"m.model", "a.genes", "b.genes"}
    assert run(models=models) == set()
    summary = json.loads((RESULTS / "a.genes.json").read_text())
    assert summary["settings"]["model"] == "results/models/m.model"

    Path("copy").write_bytes((RESULTS / "models/m.model").read_bytes())
    write_sheet("sample,fasta,model", "a,a.fa,copy", "c,c.fa")
    assert run() == {"a.genes"}
    os.utime("copy", (0, 0))
    assert run() == {"a.genes"}


def test_a_track_that_replaces_another_tasks_is_a_failure(caplog):
    model = (EXAMPLES / "coding.toml").read_text()
    Path("model.toml").write_text(model.replace("noncoding", "cpg"))
    write_sheet("sample,fasta,tasks,segment_model", "a,a.fa,cpg segment,model.toml")
    run()
    [error] = errors(caplog)
    assert "a.cpg.bw is also a file of a.cpg" in error


def test_a_sample_that_kills_its_job_is_given_up(monkeypatch, caplog):
    tried, run_job = [], steps.run_job

    def dies_on_a(job, threads):
        tried.append(job.sample)
        if job.sample == "a":
            raise MemoryError
        return run_job(job, threads)

    monkeypatch.setattr(steps, "run_job", dies_on_a)
    works, _, _ = plan()
    for attempt in range(1, ATTEMPTS):
        with pytest.raises(MemoryError):
            steps.do_all(works, RESULTS, "run", False, 1, attempt)
    steps.do_all(works, RESULTS, "run", False, 1, ATTEMPTS)
    assert tried == ["a", "b", "c", "a", "a"]
    [error] = errors(caplog)
    assert error.startswith("sample a failed: its job was killed")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"mode": "metagenome"},
        {"mode": "eukaryote", "model": "human"},
        {"tasks": "cpg"},
        {"tasks": "segment", "model": "cpg8"},
    ],
    ids=lambda settings: "-".join(settings.values()),
)
def test_scattering_gives_the_same_bytes(
    settings, monkeypatch, write_fasta, bacterial_dna, human_dna
):
    dna = human_dna if "tasks" in settings or "model" in settings else bacterial_dna
    edges = itertools.pairwise([0, 40_000, 41_000, 90_000, 120_000, 150_000, 200_000])
    write_fasta("a.fa", {f"c{start}": dna[start:end] for start, end in edges})
    write_sheet("sample,fasta", "a,a.fa")
    monkeypatch.setattr(sequences, "BATCH_BASES", 45_000)
    assert len(run(**settings)) == 1
    assert len(run(**settings, results="scattered", scatter_megabases=0.07)) == 5
    assert files("scattered") == files(RESULTS) != {}
    assert not list(Path("scattered").glob(".hmmgene/*.parts"))


def test_a_scattered_sample_resumes_with_the_missing_parts():
    write_sheet("sample,fasta", "a,a.fa")
    _, jobs, _ = plan(scatter_megabases=0.004)
    for job in jobs[:2]:
        steps.do_all(job.works, RESULTS, "killed", False, 1, 1)
    assert run(scatter_megabases=0.004) == {"a.genes.parts/1", "a.genes"}
    assert (RESULTS / "a.genes.gff3").exists()


def test_a_bad_scattered_sample_is_named_once(caplog):
    write_sheet("sample,fasta", "a,a.fa")
    Path("a.fa").write_text("<html>" * 1000)
    assert len(run(scatter_megabases=0.004)) == 4
    [error] = errors(caplog)
    assert error.startswith("sample a failed: a.fa")


def sparse_samples(megabases):
    for number, size in enumerate(megabases):
        with open(f"{number}.fa", "wb") as file:
            file.truncate(int(size * 1e6))
    write_sheet("sample,fasta", *(f"{number},{number}.fa" for number in range(len(megabases))))


@pytest.mark.parametrize("cores", [1, 2, 7])
def test_batches_share_the_cores_evenly(cores):
    rng = random.Random(cores)
    sparse_samples([rng.uniform(1, 7) for _ in range(200)])
    works, jobs, _ = plan(cores)
    assert sorted(work.id for job in jobs for work in job.works) == sorted(w.id for w in works)
    assert [job.threads for job in jobs] == [1] * cores
    seconds = [sum(cost_of(work).seconds for work in job.works) for job in jobs]
    assert max(seconds) < 1.05 * min(seconds)


def test_one_sample_gets_every_core():
    sparse_samples([5])
    assert [job.threads for job in plan(8)[1]] == [8]


def test_on_a_cluster_requests_follow_size_and_a_huge_sample_is_split():
    sparse_samples([1, 100, 50_000])
    _, jobs, _ = plan(None, mode="metagenome", batch_minutes=0.05)
    large, small = (job for job in jobs if job.step == "annotate")
    assert large.mem_mb > small.mem_mb
    assert large.threads > small.threads
    assert [step for step, _ in itertools.groupby(job.step for job in jobs)] == list(STEPS[1:])
    assert all(job.minutes > small.minutes for job in jobs if job.step == "part")
