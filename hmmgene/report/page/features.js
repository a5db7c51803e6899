// hmmgene's GFF3 as features that igv.js can draw: one for each transcript, piece or region.

const KINDS = {
  forward: { label: "Gene, + strand", colour: "#2b6cb0" },
  reverse: { label: "Gene, − strand", colour: "#c2500f" },
  rna: { label: "RNA gene", colour: "#7c3aad" },
  broken: { label: "Piece of a broken gene", colour: "#d61f69" },
  crispr: { label: "CRISPR array", colour: "#0e8a8a" },
  candidate: { label: "Below the threshold", colour: "#9aa3af" },
  region: { label: "Island or segment", colour: "#2f855a" },
};
const PARTS = ["exon", "CDS", "five_prime_UTR", "three_prime_UTR"];
const UNLISTED = ["ID", "Parent", "gene_biotype"]; // attributes that a popup leaves out
const RUNS_OFF = { "00": null, 10: "at the left", "01": "at the right", 11: "at both ends" };

function parseRow(line) {
  const [contig, , type, first, last, score, strand, , text] = line.split("\t");
  const pairs = text.split(";").map((pair) => pair.split("=").map(decodeURIComponent));
  const place = { chr: decodeURIComponent(contig), start: first - 1, end: Number(last) };
  return { ...place, type, probability: score, strand, attributes: new Map(pairs) };
}

function kindOf({ type, strand, attributes }) {
  if (type.endsWith("RNA") && type !== "mRNA") return "rna";
  if (attributes.has("interrupted")) return "broken";
  if (type === "CDS" || type === "mRNA") return strand === "-" ? "reverse" : "forward";
  return { repeat_region: "crispr", ORF: "candidate" }[type] ?? "region";
}

// igv.js draws the bases of an exon that lie outside cdStart to cdEnd thin.
function addExons(feature) {
  const coding = feature.parts.filter((part) => part.type === "CDS");
  const [cdStart, cdEnd] = coding.length ? [coding[0].start, coding.at(-1).end] : [feature.start, feature.end];
  const exons = feature.parts.filter((part) => part.type === "exon").map(({ start, end }) => {
    if (end <= cdStart || start >= cdEnd) return { start, end, utr: true };
    return { start, end, ...(cdStart > start && { cdStart }), ...(cdEnd < end && { cdEnd }) };
  });
  if (exons.length) Object.assign(feature, { exons, cdStart, cdEnd });
}

// What a click at `position` shows.
function describeFeature(feature, position) {
  const exon = feature.parts.find((part) => part.type === "CDS" && part.start <= position && position < part.end);
  const attributes = new Map([...(feature.gene?.attributes ?? []), ...feature.attributes]);
  attributes.set("partial", RUNS_OFF[attributes.get("partial")]);
  return [
    ["name", feature.attributes.get("ID")],
    ["type", feature.type],
    ["position", `${feature.chr}:${formatNumber(feature.first)}-${formatNumber(feature.last)}`],
    ["strand", feature.strand === "." ? null : feature.strand],
    ["probability", feature.probability],
    ["this exon's probability", exon?.probability],
    ...[...attributes].filter(([key]) => !UNLISTED.includes(key)).map(([key, value]) => [key.replaceAll("_", " "), value]),
  ].filter(([, value]) => value).map(([name, value]) => ({ name, value }));
}

// Returns the contigs' lengths, the features, and what each name or locus tag stands for.
function readFeatures(text) {
  const [lengths, features, names] = [new Map(), [], new Map()];
  let [gene, transcript] = [null, null]; // a row follows its parent
  for (const line of text.split("\n")) {
    if (line.startsWith("##sequence-region")) {
      const [, contig, , length] = line.split(" ");
      lengths.set(decodeURIComponent(contig), Number(length));
    }
    if (!line || line.startsWith("#") || line.includes("Is_circular=true")) continue;
    const row = parseRow(line);
    const parent = row.attributes.get("Parent");
    if (parent && PARTS.includes(row.type) && parent === transcript?.attributes.get("ID")) {
      transcript.parts.push(row);
      continue;
    }
    for (const key of ["ID", "locus_tag", "product"]) {
      const name = row.attributes.get(key)?.toLowerCase();
      if (name && !names.has(name)) names.set(name, row);
    }
    if (row.type === "transcript") continue; // it only wraps a piece of a broken gene
    if (row.type === "gene") {
      gene = row;
      continue;
    }
    const kind = kindOf(row);
    const name = (kind === "rna" && row.attributes.get("product")) || row.attributes.get("Name") || row.attributes.get("ID");
    transcript = { ...row, name, kind, color: KINDS[kind].colour, parts: [], first: row.start + 1, last: row.end };
    transcript.gene = parent ? gene : null;
    transcript.popupData = describeFeature.bind(null, transcript);
    features.push(transcript);
  }
  features.forEach(addExons);
  const acrossOrigin = features.filter((feature) => feature.end > lengths.get(feature.chr));
  const wrapped = acrossOrigin.map((f) => ({ ...f, start: 0, end: f.end - lengths.get(f.chr), exons: undefined }));
  return { lengths, features: features.concat(wrapped), names };
}
