function byId(id) {
  return document.getElementById(id);
}

function element(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

function formatNumber(value, digits = 0) {
  return value?.toLocaleString("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }) ?? "";
}

const { columns, plots, samples } = JSON.parse(byId("data").textContent);
const count = (status) => formatNumber(samples.filter((sample) => sample.status === status).length);
byId("totals").textContent =
  `Samples: ${formatNumber(samples.length)} · Failed: ${count("failed")} · Outliers: ${count("outlier")}`;

function warnings(sample) {
  byId("warnings").textContent = sample.warnings && `Warning for ${sample.sample}: ${sample.warnings}`;
}

const panels = [warnings, distributions(plots, samples), genomeView()];
sampleTable(columns, samples, (sample) => panels.forEach((show) => show(sample)));
