// Line icons, on a grid of 24.

const SVG = "http://www.w3.org/2000/svg";
/** @param {number} x @param {number} y @param {number} r */
const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

/** @type {Record<string, string>} */
const PATHS = {
  memories: "M12 4l9 4.5-9 4.5-9-4.5zM3 12.5l9 4.5 9-4.5M3 16.5l9 4.5 9-4.5",
  decisions: "M12 3l9 9-9 9-9-9zM9 12l2 2 4-4",
  lineage: `${circle(5, 12, 2.5)}${circle(19, 6, 2.5)}${circle(19, 18, 2.5)}M7.5 12C13 12 11 6 16.5 6M7.5 12c5.5 0 3.5 6 9 6`,
  subjects: `${circle(12, 8, 4)}M4.5 20.5a7.5 6.5 0 0 1 15 0`,
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  erasure: "M9 20l-5.5-5.5L14 4l7 7-9 9zM8 10l7 7M9 20h12",
  health: "M3 12h4l3-7 4 14 3-7h4",
  search: `${circle(11, 11, 6.5)}M16 16l5 5`,
  clock: `${circle(12, 12, 8.5)}M12 7v5l3 2`,
  alert: "M12 4l9.5 16h-19zM12 10v4M12 17v.1",
  done: `${circle(12, 12, 8.5)}M8.5 12l2.5 2.5 4.5-5`,
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  theme: "M20 14.5A8.5 8.5 0 1 1 9.5 4a7 7 0 0 0 10.5 10.5z",
  leave: "M10 4H5v16h5M15 8l4 4-4 4M9 12h10",
};

/** @param {string} name */
export function icon(name) {
  const [svg, path] = [document.createElementNS(SVG, "svg"), document.createElementNS(SVG, "path")];
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", PATHS[name]);
  svg.append(path);
  return svg;
}
