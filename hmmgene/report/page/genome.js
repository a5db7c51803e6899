// Features and posterior tracks in igv.js, from the page's own excerpt or from the result files.

const OPENING = { features: 20, bases: 100000, margin: 500 }; // at most, in the first view
const MOST_BASES_AT_ONCE = 50e6; // a larger sample on a server opens only when it is needed
const MOST_LISTED_CONTIGS = 2000;
const NOT_LOADED = "rgba(120, 120, 120, 0.25)";

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).blob();
}

// `blobs` are by track name. An excerpt's tracks are bedGraph text, whatever their file was.
async function readSample(sample, blobs, isExcerpt) {
  const content = { tracks: [], lengths: new Map(), names: new Map(), kinds: new Set(), opening: null };
  let task = null;
  for (const [name, file] of Object.entries(sample.tracks)) {
    if (file.endsWith(".gff3")) {
      const { lengths, features, names } = readFeatures(await blobs[name].text());
      lengths.forEach((length, contig) => content.lengths.set(contig, length));
      names.forEach((row, key) => content.names.set(key, row));
      features.forEach((feature) => content.kinds.add(feature.kind));
      content.opening ??= openingPlace(features);
      content.tracks.push({ name, features, type: "annotation", displayMode: "EXPANDED", height: name === "genes" ? 130 : 70 });
      task = name;
    } else {
      content.tracks.push({
        name,
        url: new File([blobs[name]], isExcerpt ? "excerpt.bedgraph" : file),
        format: file.endsWith(".bw") && !isExcerpt ? "bigwig" : "bedgraph",
        color: KINDS[name.match(/coding\.(forward|reverse)/)?.[1] ?? "region"].colour,
        // A mean would draw a sure exon that is narrower than a pixel as a doubtful one.
        windowFunction: task === "segment" ? "mean" : "max",
        ...{ type: "wig", min: 0, max: 1, autoscale: false, height: 55 },
      });
    }
  }
  return content;
}

function openingPlace(features) {
  if (!features.length) return null;
  const { chr, start } = features[0];
  const near = features.slice(0, OPENING.features).filter((f) => f.chr === chr && f.start - start < OPENING.bases);
  return { chr, start: start - OPENING.margin, end: Math.max(...near.map((f) => f.end)) + OPENING.margin };
}

// `spans` are the parts of the contigs that an excerpt holds. The rest is shaded.
function browserSettings({ tracks, lengths }, spans) {
  const sizes = [...lengths].map(([contig, length]) => `${contig}\t${length}\n`);
  const outside = [...(spans ?? [])].flatMap(([chr, [start, end]]) => [
    { chr, start: 0, end: start },
    { chr, start: end, end: lengths.get(chr) },
  ]).filter(({ start, end }) => start < end);
  return {
    reference: { id: "sample", format: "chromsizes", url: new File(sizes, "chrom.sizes"), wholeGenomeView: false },
    roi: outside.length ? [{ name: "not loaded", color: NOT_LOADED, features: outside }] : undefined,
    showChromosomeWidget: false, // it needs the whole-genome view, so the page has a list of its own
    search: false,
    loadDefaultGenomes: false,
    showIdeogram: false,
    showSampleNameButton: false,
    tracks,
  };
}

// igv.js would show a feature's attributes as markup.
function popup(_track, fields) {
  const lines = (fields ?? []).filter((field) => field.name && field.name !== "Exon Number")
    .map(({ name, value }) => `${name.replace(/:$/, "")}: ${String(value).replaceAll("&nbsp;", " ")}`);
  const text = lines.join("\n").replaceAll("\nname: ", "\n\nname: ");
  return text ? element("pre", { textContent: text, style: "margin: 4px 8px; font: inherit" }).outerHTML : false;
}

function showKey(kinds) {
  byId("kinds").replaceChildren(...Object.entries(KINDS).filter(([kind]) => kinds.has(kind)).flatMap(
    ([, { label, colour }]) => [element("span", { className: "key", style: `background: ${colour}` }), label],
  ));
}

// Returns the functions that show a sample and that look for a place in it.
function genomeView() {
  const served = location.protocol !== "file:";
  const unreachable = new Set(); // samples whose files the server lacks
  let [picked, current, view, queue] = [null, null, null, Promise.resolve()];
  const say = (text) => (byId("view-note").textContent = text);
  const warn = (text) => (byId("view-warning").textContent = text);
  const canFetch = (sample) => served && !unreachable.has(sample);
  const advice = () => (served ? "The files of the sample are not beside this page." : "Press “Open the whole sample” and choose the folder of results.");

  async function wholeFile(name) {
    if (picked) return picked.get(name) ?? Promise.reject(new Error(`the chosen folder has no ${name}`));
    const response = await fetch(encodeURIComponent(name));
    return response.ok ? response.blob() : Promise.reject(new Error(`cannot load ${name}`));
  }

  async function load(sample, whole) {
    const blob = (name) => (whole ? wholeFile(sample.tracks[name]) : unpack(sample.excerpt.texts[name]));
    const pairs = await Promise.all(Object.keys(sample.tracks).map(async (name) => [name, await blob(name)]));
    return readSample(sample, Object.fromEntries(pairs), !whole);
  }

  // `wish` is what the user has just searched for in vain. Otherwise the view stays where it was.
  async function draw(sample, whole, wish) {
    if (sample !== current || (view?.sample === sample && !view.spans)) return;
    const hasFiles = Object.keys(sample.tracks).length > 0;
    const content = hasFiles && (whole || sample.excerpt) && (await load(sample, whole));
    const place = view?.sample === sample ? { ...view.browser.referenceFrameList[0] } : null;
    view = null;
    igv.removeAllBrowsers();
    for (const id of ["browser", "view-warning", "kinds", "contig"]) byId(id).replaceChildren();
    byId("contig").hidden = true;
    byId("open").hidden = !hasFiles;
    if (!hasFiles) return say(`${sample.sample} has no GFF3 file to show.`);
    if (!content) return say(`${sample.sample} is not stored in this page. ${advice()}`);

    const spans = whole || sample.excerpt.bases >= sample.bases ? null : new Map(sample.excerpt.spans);
    const browser = await igv.createBrowser(byId("browser").appendChild(element("div")), browserSettings(content, spans));
    view = { sample, browser, spans, lengths: content.lengths, names: content.names };
    browser.doSearch = search;
    browser.on("trackclick", popup);
    browser.on("locuschange", ([frame]) => view?.browser === browser && noticePlace(frame));
    const contigs = [...content.lengths.keys()].slice(0, MOST_LISTED_CONTIGS);
    byId("contig").append(...contigs.map((contig) => new Option(contig, contig)));
    byId("contig").hidden = contigs.length < 2;
    byId("open").hidden = !spans;
    showKey(content.kinds);
    if (place ?? content.opening) await moveTo(browser, withinExcerpt(place, content.opening), content.lengths);
    if (wish) await search(wish);
    say(spans ? `${sample.sample}: this page holds ${formatNumber(sample.excerpt.bases)} of its ${formatNumber(sample.bases)} bases.` : `${sample.sample}, whole.`);
  }

  function withinExcerpt(place, opening) {
    const span = !place && view.spans?.get(opening.chr);
    return span ? { ...opening, start: Math.max(opening.start, span[0]), end: Math.min(opening.end, span[1]) } : (place ?? opening);
  }

  function noticePlace({ chr, start, end }) {
    byId("contig").value = chr;
    const span = view.spans?.get(chr);
    const isLoaded = !span || (start >= span[0] && Math.min(end, view.lengths.get(chr)) <= span[1] + 1);
    if (isLoaded) return warn("");
    if (canFetch(view.sample)) return show(view.sample, true);
    warn(`The shaded region is not loaded: of this contig, the page holds only ${formatNumber(span[0] + 1)} to ${formatNumber(span[1])}. ${advice()}`);
  }

  async function search(text) {
    if (!view) return;
    const place = findPlace(text, { ...view, contig: view.browser.referenceFrameList[0].chr });
    view.wish = place ? null : text;
    if (place) return moveTo(view.browser, place, view.lengths);
    if (view.spans && canFetch(view.sample)) return show(view.sample, true);
    warn(view.spans
      ? `“${text}” is not in the part of the sample that is loaded. ${advice()}`
      : `This sample has no gene, contig or position “${text}”.`);
  }

  function show(sample, wanted = false) {
    current = sample;
    const isSmall = !sample.excerpt || sample.bases <= MOST_BASES_AT_ONCE;
    const whole = Boolean(picked) || (canFetch(sample) && (wanted || isSmall));
    const wish = view?.sample === sample ? view.wish : null;
    queue = queue.then(() => draw(sample, whole, wish)).catch(async (error) => {
      picked = null;
      unreachable.add(sample);
      if (whole) await draw(sample, false).catch(() => null);
      warn(`${sample.sample}: ${error.message}`);
    });
  }

  byId("contig").onchange = ({ target }) => search(target.value);
  byId("open").onclick = () => (canFetch(current) ? show(current, true) : byId("folder").click());
  byId("folder").onchange = ({ target }) => {
    const inFolder = [...target.files].filter((file) => file.webkitRelativePath.split("/").length === 2);
    picked = new Map(inFolder.map((file) => [file.name, file]));
    target.value = ""; // so that the same folder can be chosen again
    show(current);
  };
  return { show, find: (text) => (queue = queue.then(() => void search(text))) };
}
