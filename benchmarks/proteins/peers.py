"""BLASTp and DIAMOND searches, kept in the results folder."""

import subprocess

import pandas as pd

from benchmarks.proteins.data import RESULTS, load, write_fasta

COLUMNS = (
    "qseqid sseqid pident length mismatch gapopen qstart qend sstart send evalue bitscore qlen slen"
)


def blast_command(queries, database, out):
    """Build the named database, and give the command that searches it with a FASTA file."""
    fasta = write_fasta(RESULTS / f"{database}.fasta", load(database).sequences)
    build = ["makeblastdb", "-in", fasta, "-dbtype", "prot", "-out", RESULTS / database]
    subprocess.run(build, check=True, capture_output=True)
    search = ["blastp", "-query", queries, "-db", RESULTS / database, "-num_threads", "2"]
    return [
        *search,
        "-evalue",
        "10",
        "-max_target_seqs",
        "50",
        "-outfmt",
        f"6 {COLUMNS}",
        "-out",
        out,
    ]


def diamond_command(queries, database, out):
    fasta = write_fasta(RESULTS / f"{database}.fasta", load(database).sequences)
    index = RESULTS / f"{database}.dmnd"
    subprocess.run(["diamond", "makedb", "--quiet", "--in", fasta, "-d", index], check=True)
    search = ["diamond", "blastp", "--quiet", "--ultra-sensitive", "-q", queries, "-d", index]
    return [*search, "-e", "10", "-k", "50", "-o", out, "--outfmt", "6", *COLUMNS.split()]


def hits(queries, database, tool="blastp"):
    """All hits, best first, each with the first label of its subject."""
    path = RESULTS / f"{queries}.{database}.{tool}.tsv"
    if not path.exists():
        fasta = write_fasta(RESULTS / f"{queries}.fasta", load(queries).sequences)
        command = blast_command if tool == "blastp" else diamond_command
        subprocess.run(command(fasta, database, path.with_suffix(".part")), check=True)
        path.with_suffix(".part").rename(path)
    table = pd.read_csv(path, sep="\t", names=COLUMNS.split())
    labels = load(database).labels
    table["label"] = [labels[row][0] for row in table["sseqid"]]
    return table.sort_values("bitscore", ascending=False, kind="stable")


def best_hit(names, database, tool="blastp"):
    """The best hit's label for each protein of the named sets, or None."""
    answers = []
    for name in names:
        best = hits(name, database, tool).groupby("qseqid")["label"].first()
        answers += [best.get(row) for row in range(len(load(name).sequences))]
    return answers
