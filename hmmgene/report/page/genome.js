// Features and posterior tracks in igv.js, from the page's own excerpt or from the result files.

const OPENING = { features: 25, bases: 100000 }; // at most, in the first view
const COLOURS = { forward: "#2b6cb0", reverse: "#c2500f", other: "#2f855a" };

async function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).blob();
}

// igv.js takes a contig's name as it stands in the file, but the tracks have it unescaped.
async function readFeatures(blob) {
  const [lengths, rows] = [new Map(), []];
  for (const line of (await blob.text()).split("\n")) {
    if (line.startsWith("##sequence-region")) {
      const [, contig, , length] = line.split(" ");
      lengths.set(decodeURIComponent(contig), Number(length));
    } else if (line && !line.startsWith("#") && !line.includes("Is_circular=true")) {
      const [contig, ...columns] = line.split("\t");
      rows.push([decodeURIComponent(contig), ...columns]);
    }
  }
  return { lengths, rows };
}

// `blobs` are by track name. An excerpt's tracks are bedGraph text, whatever their file was.
async function browserSettings(sample, blobs, isExcerpt) {
  const tracks = [];
  let [contigs, opening] = [null, []];
  for (const [name, file] of Object.entries(sample.tracks)) {
    if (file.endsWith(".gff3")) {
      const { lengths, rows } = await readFeatures(blobs[name]);
      if (!contigs?.size) contigs = lengths;
      if (!opening.length) {
        const features = rows.filter((row) => row[0] === rows[0][0] && !row[8].includes("Parent="));
        opening = features.slice(0, OPENING.features).filter((row) => row[3] - features[0][3] < OPENING.bases);
      }
      const url = new File([rows.map((row) => row.join("\t")).join("\n")], "features.gff3");
      const colour = name === "genes" ? { color: COLOURS.forward, altColor: COLOURS.reverse } : { color: COLOURS.other };
      tracks.push({ name, url, format: "gff3", displayMode: "EXPANDED", height: 100, ...colour });
    } else {
      const format = file.endsWith(".bw") && !isExcerpt ? "bigwig" : "bedgraph";
      const url = new File([blobs[name]], isExcerpt ? "excerpt.bedgraph" : file);
      const color = COLOURS[name.match(/coding\.(forward|reverse)/)?.[1] ?? "other"];
      tracks.push({ name, url, format, type: "wig", min: 0, max: 1, autoscale: false, height: 55, color });
    }
  }
  const sizes = [...contigs].map(([contig, length]) => `${contig}\t${length}\n`);
  return {
    reference: { id: "sample", format: "chromsizes", url: new File(sizes, "chrom.sizes"), wholeGenomeView: false },
    locus: opening.length ? `${opening[0][0]}:${Math.max(opening[0][3] - 500, 1)}-${+opening.at(-1)[4] + 500}` : undefined,
    loadDefaultGenomes: false,
    showSequence: false,
    showIdeogram: false,
    showSampleNameButton: false,
    tracks,
  };
}

// igv.js would show a feature's attributes as markup.
function popup(_track, fields) {
  const lines = (fields ?? []).filter((field) => field.name).map(({ name, value }) => `${name}: ${value}`);
  return lines.length ? element("pre", { textContent: lines.join("\n") }).outerHTML : false;
}

// Returns the function that shows a sample.
function genomeView() {
  const served = location.protocol !== "file:";
  let [picked, current, queue] = [null, null, Promise.resolve()];
  const say = (text) => (byId("view-note").textContent = text);

  async function wholeFile(name) {
    if (picked) return picked.get(name) ?? Promise.reject(new Error(`the chosen folder has no ${name}`));
    const response = await fetch(encodeURIComponent(name));
    return response.ok ? response.blob() : Promise.reject(new Error(`cannot load ${name}`));
  }

  async function draw(sample, wanted) {
    if (sample !== current) return;
    const whole = wanted || picked || (served && !sample.excerpt);
    const names = Object.keys(sample.tracks);
    igv.removeAllBrowsers();
    byId("browser").replaceChildren();
    byId("open").hidden = whole || !names.length;
    if (!names.length) return say(`${sample.sample} has no GFF3 file to show.`);
    const advice = served ? "" : " To see all of any sample, press the button and choose the folder of results.";
    if (!whole && !sample.excerpt) return say(`${sample.sample} is not stored in this page.${advice}`);
    const load = (name) => (whole ? wholeFile(sample.tracks[name]) : unpack(sample.excerpt.texts[name]));
    const blobs = Object.fromEntries(await Promise.all(names.map(async (name) => [name, await load(name)])));
    const host = byId("browser").appendChild(element("div"));
    const browser = await igv.createBrowser(host, await browserSettings(sample, blobs, !whole));
    browser.on("trackclick", popup);
    if (whole || sample.excerpt.bases >= sample.bases) {
      byId("open").hidden = true;
      say(`${sample.sample}, whole.`);
    } else {
      say(`${sample.sample}, the first ${formatNumber(sample.excerpt.bases)} annotated bases.${advice}`);
    }
  }

  function show(sample, wanted = false) {
    current = sample;
    queue = queue.then(() => draw(sample, wanted)).catch((error) => {
      picked = null;
      byId("open").hidden = false;
      say(`${sample.sample}: ${error.message}`);
    });
  }

  byId("open").onclick = () => (served ? show(current, true) : byId("folder").click());
  byId("folder").onchange = ({ target }) => {
    const inFolder = [...target.files].filter((file) => file.webkitRelativePath.split("/").length === 2);
    picked = new Map(inFolder.map((file) => [file.name, file]));
    show(current);
  };
  return show;
}
