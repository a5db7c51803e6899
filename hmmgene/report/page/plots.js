// Bar charts of each distribution, pooled over all samples and for the chosen one.

const CHART = { width: 340, height: 190, left: 36, top: 8, bottom: 46 };
const MOST_CATEGORIES = 12;

function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

// Counts are an array over the bins in `plot.edges`, or an object keyed by category.
function pool(plot, samples) {
  const pooled = new Map(plot.edges?.map((_, bin) => [String(bin), 0]));
  for (const sample of samples) {
    for (const [key, count] of Object.entries(sample.plots[plot.key] ?? {})) {
      pooled.set(key, (pooled.get(key) ?? 0) + count);
    }
  }
  return pooled;
}

function percentages(counts, keys) {
  const total = [...counts.values()].reduce((sum, count) => sum + count, 0);
  return keys.map((key) => (100 * (counts.get(key) ?? 0)) / (total || 1));
}

function chart(plot, pooled, sample) {
  const chosen = pool(plot, [sample]);
  let keys = [...pooled.keys()];
  if (!plot.edges) {
    const [ofAll, ofChosen] = [pooled, chosen].map((counts) => percentages(counts, keys));
    const weight = new Map(keys.map((key, i) => [key, Math.max(ofAll[i], ofChosen[i])]));
    keys = keys.sort((a, b) => weight.get(b) - weight.get(a)).slice(0, MOST_CATEGORIES);
  }
  const series = { all: percentages(pooled, keys), chosen: percentages(chosen, keys) };
  const highest = Math.max(...series.all, ...series.chosen);
  const step = [1, 2, 5, 10, 25].find((size) => highest <= 4 * size) ?? 25;
  const steps = Math.ceil(highest / step);
  const floor = CHART.height - CHART.bottom;
  const y = (percent) => floor - ((floor - CHART.top) * percent) / (steps * step);
  const slot = (CHART.width - CHART.left - 12) / keys.length;

  const svg = svgElement("svg", { viewBox: `0 0 ${CHART.width} ${CHART.height}`, role: "img" });
  for (let percent = 0; percent <= steps * step; percent += step) {
    svg.append(
      svgElement("line", { x1: CHART.left, x2: CHART.width, y1: y(percent), y2: y(percent) }),
      svgElement("text", { x: CHART.left - 4, y: y(percent) + 3, "text-anchor": "end" }, `${percent}%`),
    );
  }
  keys.forEach((key, i) => {
    const x = CHART.left + i * slot;
    const label = plot.edges ? plot.edges[i].toLocaleString("en") : key;
    for (const [name, inset] of [["all", 0.05], ["chosen", 0.33]]) {
      const percent = series[name][i];
      const box = { x: x + inset * slot, width: (1 - 2 * inset) * slot, y: y(percent), height: floor - y(percent) };
      const hint = svgElement("title", {}, `${plot.edges ? "from " : ""}${label}: ${percent.toFixed(1)}%`);
      svg.append(svgElement("rect", { class: name, ...box }, hint));
    }
    if (!plot.edges) {
      const transform = `translate(${x + slot / 2 + 4} ${floor + 10}) rotate(-35)`;
      svg.append(svgElement("text", { transform, "text-anchor": "end" }, label));
    } else if (plot.key.endsWith("length") ? i % 6 === 1 : i % 5 === 0) { // the round edges
      svg.append(svgElement("text", { x, y: floor + 14, "text-anchor": "middle" }, label));
    }
  });
  const figure = element("figure", { id: `plot-${plot.key}` });
  figure.append(element("figcaption", { textContent: plot.title }), svg);
  return figure;
}

// Returns the function that draws the charts for a sample.
function distributions(plots, samples) {
  const pooled = plots.map((plot) => pool(plot, samples));
  return (sample) => {
    const charts = plots.flatMap((plot, i) => (plot.key in sample.plots ? [chart(plot, pooled[i], sample)] : []));
    byId("plots").replaceChildren(...charts);
    byId("distributions").hidden = !charts.length;
  };
}
