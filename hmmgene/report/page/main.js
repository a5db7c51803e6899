function byId(id) {
  return document.getElementById(id);
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function formatNumber(value, digits = 0) {
  return value?.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? "";
}

function countOf(number, noun) {
  return `${formatNumber(number)} ${noun}${number === 1 ? "" : "s"}`;
}

function cellText(sample, { key, digits }) {
  return digits === null ? (sample[key] ?? "") : formatNumber(sample[key], digits);
}

const data = JSON.parse(byId("data").textContent);
const count = (filter) => formatNumber(data.samples.filter(FILTERS[filter]).length);
byId("totals").textContent =
  `Samples: ${count("")} · Failed: ${count("failed")} · Outliers: ${count("outlier")} · With warnings: ${count("warning")}`;
byId("meanings").append(...data.columns.slice(1).flatMap(({ title, meaning }) => [
  element("dt", { textContent: title }),
  element("dd", { textContent: meaning }),
]));

const genome = genomeView();
const panels = [sampleDetails(data, genome.find), distributions(data.plots, data.samples), genome.show];
sampleTable(data, (sample) => panels.forEach((show) => show(sample)));
