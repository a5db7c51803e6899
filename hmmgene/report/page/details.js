// The chosen sample: what deserves a look, then its other figures and its contigs of another kind.

const MIMAG = { rrnas: ["5S", "16S", "23S"], aminoAcids: 18 };

function outlierNote(sample, column, peers) {
  const [value, median] = [sample, peers.medians].map((values) => formatNumber(values[column.key], column.digits));
  return `${column.title}: ${value}, where ${median} is typical of the ${formatNumber(peers.size)} samples with ${peers.description}.`;
}

function concerns(sample, columns, peers) {
  const outlying = columns.filter((column) => sample.outliers.includes(column.key));
  const foreign = sample.mode === "eukaryote" ? "prokaryotes" : "eukaryotes";
  return [
    sample.error && `Failed: ${sample.error}`,
    ...outlying.map((column) => outlierNote(sample, column, peers)),
    sample.warnings && `Warning: ${sample.warnings}`,
    sample.contaminant_contigs && sample.mode !== "metagenome" &&
      `Possible contamination: ${formatNumber(sample.contamination_percent, 2)}% of the bases, in ${countOf(sample.contaminant_contigs, "contig")}, seem to come from ${foreign}.`,
  ].filter(Boolean);
}

function remarks(sample, peers, fewestPeers) {
  const { mimag } = sample;
  const lacking = mimag && [
    ...MIMAG.rrnas.filter((rrna) => !mimag.rrnas.includes(rrna)).map((rrna) => `no ${rrna} rRNA`),
    ...(mimag.trna_amino_acids < MIMAG.aminoAcids ? [`tRNAs for ${mimag.trna_amino_acids} of the ${MIMAG.aminoAcids} amino acids needed`] : []),
  ];
  return [
    sample.mode_reason && `Annotated in ${sample.mode} mode: ${sample.mode_reason.replace(/\.?$/, ".")}`,
    lacking?.length && sample.mode !== "metagenome" && `Short of MIMAG's RNA genes for a high-quality draft: ${lacking.join(", ")}.`,
    sample.tasks && peers.size < fewestPeers &&
      `Not checked for outliers: that takes ${fewestPeers} samples with ${peers.description}, and this run has ${peers.size}.`,
  ].filter(Boolean);
}

function oddContigs(rows, find) {
  const table = element("table");
  table.createCaption().textContent = "The longest contigs of another kind, from contigs.tsv";
  const titles = { contig: "Contig", kind: "Kind", probability: "Probability", length: "Bases", gc_percent: "GC %", genes: "Genes" };
  table.createTHead().insertRow().append(...Object.values(titles).map((textContent) => element("th", { textContent })));
  const body = table.createTBody();
  for (const row of rows) {
    const line = body.insertRow();
    line.insertCell().append(element("a", { textContent: row.contig, href: "#view", onclick: () => void find(row.contig) }));
    for (const key of Object.keys(titles).slice(1)) {
      line.insertCell().textContent = key === "length" ? formatNumber(Number(row[key])) : row[key];
    }
  }
  return table;
}

// Returns the function that shows a sample. `find` moves the genome view.
function sampleDetails({ columns, peers, fewestPeers }, find) {
  const items = (texts, className) => texts.map((textContent) => element("li", { textContent, className }));
  return (sample) => {
    for (const label of document.querySelectorAll(".chosen-name")) label.textContent = sample.sample;
    const group = peers[sample.peers];
    byId("notes").replaceChildren(...items(concerns(sample, columns, group), "concern"), ...items(remarks(sample, group, fewestPeers), "note"));
    const figures = columns.filter((column) => column.shown === "details" && sample[column.key]?.toString());
    byId("figures").replaceChildren(...figures.map((column) => {
      const pair = element("div", { title: column.meaning });
      pair.append(element("dt", { textContent: column.title }), element("dd", { textContent: cellText(sample, column) }));
      return pair;
    }));
    byId("odd-contigs").replaceChildren(...(sample.oddContigs?.length ? [oddContigs(sample.oddContigs, find)] : []));
  };
}
