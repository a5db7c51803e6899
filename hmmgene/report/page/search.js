// What the user types into the genome view, as a place in the sample. Nothing is asked of a server.

const AROUND_POSITION = 2500; // bases shown on each side of a single position
const LEAST_FLANK = 300; // bases shown on each side of a feature

// `view` has the contigs' `lengths`, the features' `names`, and the `contig` that is shown.
function findPlace(typed, view) {
  const text = typed.trim();
  if (view.lengths.has(text)) return { chr: text, start: 0, end: view.lengths.get(text) };
  const feature = view.names.get(text.toLowerCase());
  if (feature) {
    const flank = Math.max(LEAST_FLANK, (feature.end - feature.start) / 2);
    return { chr: feature.chr, start: feature.start - flank, end: feature.end + flank };
  }
  const match = text.match(/^(?:(.+):)?\s*(\d[\d,]*)(?:\s*(?:-|\.\.)\s*(\d[\d,]*))?$/);
  const chr = match && (match[1] ?? view.contig);
  if (!view.lengths.has(chr)) return null;
  const positions = match.slice(2).filter(Boolean).map((number) => Number(number.replaceAll(",", "")));
  const [first, last] = [Math.min(...positions), Math.max(...positions)];
  if (first > view.lengths.get(chr)) return null;
  const flank = positions.length === 1 ? AROUND_POSITION : 0;
  return { chr, start: first - 1 - flank, end: last + flank };
}

// igv.js's own search cannot take a contig whose name holds a colon, so this moves its frame.
function moveTo(browser, { chr, start, end }, lengths) {
  const [first, last] = [Math.max(start, 0), Math.min(end, lengths.get(chr))];
  const bases = Math.max(last - first, browser.minimumBases());
  const bpPerPixel = bases / browser.calculateViewportWidth(1);
  Object.assign(browser.referenceFrameList[0], { chr, start: first, end: first + bases, bpPerPixel });
  for (const popup of browser.root.querySelectorAll(".igv-ui-popover")) popup.style.display = "none";
  return browser.updateViews();
}
