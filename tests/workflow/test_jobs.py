"""Planning jobs and doing their work, without Snakemake."""

import itertools
import json
import os
import random
from pathlib import Path

import pytest

from hmmgene.annotators.eukaryote.finder import MOST_CHUNKS_AT_ONCE
from hmmgene.annotators.segment.model import EXAMPLES
from hmmgene.io.atomic import STAGE_MARK
from hmmgene.io.sequences import samples as sequences
from hmmgene.running import run as running
from hmmgene.workflow import dealing, finish, spares, steps
from hmmgene.workflow.config import read_config
from hmmgene.workflow.costs import cost_of
from hmmgene.workflow.jobs import Job, Run
from hmmgene.workflow.plan import Circumstances, Plan
from hmmgene.workflow.receipts import Receipts
from hmmgene.workflow.samples import requested_work
from hmmgene.workflow.work import ATTEMPTS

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


def configure(**settings):
    """As for a large cohort, in which every sample is done ahead of its plain rule."""
    return read_config({"samples": "sheet.csv", "batch_above": 0} | settings)


def plan(cores=2, made=(), **settings):
    config = configure(**settings)
    results = Path(config.results)
    given = Circumstances(cores, is_made_by_rule=made.__contains__)
    return Plan(requested_work(config, results), config, results, "state/run", given)


def do(jobs, results=RESULTS):
    this_run = Run(os.urandom(4).hex(), str(results))
    for job in jobs:
        steps.do_all(job, this_run, 1, 1)


def run(**settings):
    """Returns the ids of the work that was planned."""
    planned = plan(**settings)
    jobs = [Job([work]) for work in planned.plain.values() if work.id in planned.stale]
    jobs += planned.jobs_ahead.values()
    do(jobs, planned.receipts.results)
    return {work.id for job in jobs for work in job.works}


def files(results):
    return {path.name: path.read_bytes() for path in Path(results).glob("[!.]*.*")}


def errors(caplog, **settings):
    works = list(plan(**settings).works.values())
    caplog.clear()
    finish.name_failures(works, RESULTS)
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


def test_an_output_that_was_emptied_or_overwritten_is_made_again():
    run()
    before = files(RESULTS)
    (RESULTS / "a.proteins.faa").write_text("")
    (RESULTS / "b.genes.gff3").write_bytes(before["b.genes.gff3"].replace(b"CDS", b"XXX"))
    os.utime(RESULTS / "c.genes.gff3", (5, 5))
    assert run() == {"a.genes", "b.genes"}
    assert files(RESULTS) == before


def test_a_new_version_recomputes(monkeypatch):
    run()
    monkeypatch.setattr("hmmgene.workflow.work.__version__", "99")
    assert len(run()) == 3


def test_fewer_outputs_cost_nothing_and_outdated_files_go():
    run()
    assert run(outputs="gff3") == set()
    assert (RESULTS / "a.proteins.faa").exists()
    assert len(run(outputs="gff3", min_length=300)) == 3
    assert sorted(path.name for path in RESULTS.glob("a.*")) == ["a.genes.gff3", "a.genes.json"]
    assert len(run(min_length=300)) == 3


def test_a_new_reference_repeats_only_the_evaluation(caplog):
    write_sheet("sample,fasta,reference", "a,a.fa,a.gff3")
    assert run() == {"a.genes", "a.genes.evaluation"}
    assert errors(caplog) == ["sample a failed: a.gff3: no such file or directory"]
    Path("a.gff3").write_text(REFERENCE)
    assert run() == {"a.genes.evaluation"}
    result = json.loads((RESULTS / "a.genes.evaluation.json").read_text())
    assert result["accuracy"]["gene"]["recall"] == 100


def test_an_evaluation_never_stays_beside_newer_results():
    Path("a.gff3").write_text(REFERENCE)
    evaluation = RESULTS / "a.genes.evaluation.json"
    write_sheet("sample,fasta", "a,a.fa")
    run(reference="a.gff3")
    assert evaluation.exists()
    assert run(min_length=600) == {"a.genes"}
    assert not evaluation.exists()

    run(reference="a.gff3")
    assert evaluation.exists()
    Path("a.gff3").write_text("not an annotation")
    assert run(reference="a.gff3") == {"a.genes.evaluation"}
    assert not evaluation.exists()


def test_files_that_snakemake_deleted_come_back_from_their_spares():
    run()
    before, receipts = files(RESULTS), Receipts(RESULTS)
    spares.keep(receipts, work := plan().works["a.genes"])
    for path in RESULTS.glob("a.*"):
        path.unlink()
    spares.release(receipts, work)
    assert (files(RESULTS), run()) == (before, set())
    assert not list(RESULTS.glob(".hmmgene/*.spare"))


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
    tried, run_job = [], running.run_job

    def dies_on_a(job, threads):
        tried.append(job.sample)
        if job.sample == "a":
            (RESULTS / f".hmmgene-{STAGE_MARK.get()}left").mkdir()  # as a kill leaves its drafts
            raise MemoryError
        return run_job(job, threads)

    monkeypatch.setattr(running, "run_job", dies_on_a)
    (RESULTS / ".hmmgene-of-a-command").mkdir(parents=True)
    job = Job(list(plan().works.values()))
    for attempt in range(1, ATTEMPTS):
        with pytest.raises(MemoryError):
            steps.do_all(job, Run("run", "results"), 1, attempt)
    steps.do_all(job, Run("run", "results"), 1, ATTEMPTS)
    assert tried == ["a", "b", "c", "a", "a"]
    [error] = errors(caplog)
    assert error.startswith("sample a failed: its job was killed")
    assert [path.name for path in RESULTS.glob(".hmmgene-*")] == [".hmmgene-of-a-command"]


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
    do(list(plan(scatter_megabases=0.004).jobs_ahead.values())[:2])
    assert run(scatter_megabases=0.004) == {"a.genes.parts/1", "a.genes"}
    assert (RESULTS / "a.genes.gff3").exists()


@pytest.mark.parametrize("finished", [1, 2, 3])
def test_scattered_steps_notice_an_input_that_changes(finished, write_fasta, bacterial_dna, caplog):
    write_sheet("sample,fasta", "a,a.fa")
    jobs = list(plan(scatter_megabases=0.004).jobs_ahead.values())
    do(jobs[:finished])
    write_fasta("a.fa", {"c": bacterial_dna[50_000:56_000]})
    do(jobs[finished:])
    [error] = errors(caplog)
    assert error.startswith("sample a failed: a.fa: changed during the run")
    assert files(RESULTS) == {}
    assert len(run(scatter_megabases=0.004)) == 4
    assert errors(caplog) == []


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
    planned = plan(cores)
    jobs = planned.jobs_ahead.values()
    assert sorted(work.id for job in jobs for work in job.works) == sorted(planned.works)
    assert [job.threads for job in jobs] == [1] * cores
    seconds = [sum(cost_of(work).seconds for work in job.works) for job in jobs]
    assert max(seconds) < 1.05 * min(seconds)


def test_a_few_samples_get_plain_jobs_that_share_the_cores():
    sparse_samples([15, 5])
    planned = plan(8, batch_above=2)
    assert not planned.jobs_ahead
    assert [planned.plain_job(work, False).threads for work in planned.plain.values()] == [6, 2]


def test_a_sample_that_a_rule_makes_keeps_its_plain_job_and_may_be_temporary():
    planned = plan(made={"b.fa"})
    assert list(planned.plain) == ["b.genes"]
    assert run(made={"b.fa"}) == {"a.genes", "b.genes", "c.genes"}
    Path("b.fa").unlink()
    assert run(made={"b.fa"}) == set()
    assert run() == {"b.genes"}


def test_on_a_cluster_a_name_that_a_shell_would_read_is_no_wildcard():
    write_sheet("sample,fasta", "a,a.fa", "$(b),b.fa", "{c},c.fa")
    assert list(plan(None, batch_above=3).plain) == ["a.genes"]
    assert list(plan(2, batch_above=3).plain) == ["a.genes", "$(b).genes"]


def test_on_a_cluster_requests_follow_size_and_a_huge_sample_is_split():
    sparse_samples([1, 50, 50_000])
    settings = {"mode": "metagenome", "batch_minutes": 0.05}
    jobs, config = plan(None, **settings).jobs_ahead, configure(**settings)
    rules = [name.partition("-")[0] for name in jobs]
    assert list(dict.fromkeys(rules)) == ["prepare", "part", "gather", "annotate"]
    *_, large, small = jobs.values()
    assert dealing.memory_of(large, 1, True) > dealing.memory_of(small, 1, True)
    assert dealing.threads_of(large, config) > dealing.threads_of(small, config)
    assert dealing.minutes_of(jobs["part-2"]) > dealing.minutes_of(small)


def test_memory_counts_threads_and_the_snakemake_processes_of_a_cluster_job():
    sparse_samples([30])
    [job] = plan(mode="eukaryote", model="human").jobs_ahead.values()
    most = MOST_CHUNKS_AT_ONCE
    fewer, full, more = (dealing.memory_of(job, n, False) for n in (most - 1, most, 4 * most))
    assert fewer + 50 < full == more
    assert dealing.memory_of(job, 1, True) == dealing.memory_of(job, 1, False) + 350


def test_auto_mode_asks_for_enough_whatever_the_sample_is():
    sparse_samples([12, 400])
    for work in plan().works.values():
        costs = {
            mode: cost_of(work._replace(options=work.options | {"mode": mode}))
            for mode in ("auto", "prokaryote", "metagenome", "eukaryote")
        }
        assert costs["auto"].mb == max(cost.mb for cost in costs.values())
        likely = "prokaryote" if work.name == "0" else "eukaryote"
        assert costs["auto"].seconds == costs[likely].seconds


def test_rows_of_hints_take_memory_but_the_reads_of_a_bam_only_time():
    sparse_samples([30, 500, 500])
    Path("1.fa").rename("proteins.gff")
    Path("2.fa").rename("reads.bam")
    write_sheet("sample,fasta,hints", "a,0.fa,", "b,0.fa,proteins.gff", "c,0.fa,reads.bam")
    plain, text, bam = map(cost_of, plan(mode="eukaryote", model="human").works.values())
    assert plain.mb < bam.mb < plain.mb + 100 < text.mb - 1000
    assert plain.seconds < bam.seconds < text.seconds
