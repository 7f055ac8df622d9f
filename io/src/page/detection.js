// The pages of `metrikos coco` and `metrikos compare`. `data` has an entry for each IoU type.

const typeNames = { bbox: "Boxes", segm: "Masks", keypoints: "Keypoints" };
const errorKinds = [
  ["wrong_class", "Wrong class", "Right place, another class", "var(--orange)"],
  ["localisation", "Localisation", "Right class, too little overlap", "var(--blue)"],
  ["both", "Both", "Another class, too little overlap", "var(--purple)"],
  ["duplicate", "Duplicate", "Its object was already found", "var(--green)"],
  ["background", "Background", "No object there", "var(--red)"],
  ["missed", "Missed", "No detection came close", "var(--grey)"],
];
const errorTotals = [
  ["false_positive", "All false positives", "", "var(--faint)"],
  ["false_negative", "All false negatives", "", "var(--faint)"],
];
const imageParts = [
  ["found", "Found", "var(--blue)"],
  ["confused", "Confused", "var(--orange)"],
  ["missed", "Missed", "var(--grey)"],
  ["spurious", "Spurious", "var(--red)"],
];

const overlapName = (tab) => (tab.iou_type === "keypoints" ? "OKS" : "IoU");
const threshold = (value) => (+value.toFixed(3)).toString();
const signed = (value) => (value == null ? none : (value > 0 ? "+" : "") + value.toFixed(4));
const span = (interval, format = fixed) =>
  interval.low == null ? none : `${format(interval.low)} to ${format(interval.high)}`;
const withNames = (classes) =>
  classes.map((own, index) => ({ ...own, index, name: own.name || `Class ${own.id}` }));
const method = ({ confidence, replicates, seed }) =>
  `${+(100 * confidence).toFixed(6)}% intervals from ${counted(replicates, "resampling")} of the images, with seed ${seed}.`;

function figureName(tab, figure) {
  const kind = figure.is_recall ? "AR" : "AP";
  if (figure.iou_threshold != null) return kind + Math.round(100 * figure.iou_threshold);
  if (figure.class_group) return `${kind} ${figure.class_group}`;
  if (figure.area_range !== tab.figures[0].area_range) return `${kind} ${figure.area_range}`;
  return figure.is_recall ? `AR top ${figure.max_detections}` : kind;
}

function facts(tab, result) {
  return [
    typeNames[tab.iou_type] + (tab.lvis ? ", by the LVIS protocol" : ""),
    counted(result.images, "image"),
    counted(result.per_class.length, "class", "classes"),
    counted(sum(result.per_class.map((own) => own.truths)), "object"),
  ];
}

function summaryCard(tab) {
  const { result, iou_thresholds: all } = tab;
  const tile = (figure) => ({
    name: figureName(tab, figure),
    hint: figure.name,
    value: fixed(result[figure.name]),
    detail: result.intervals && span(result.intervals[figure.name]),
  });
  const [lowest, highest] = [Math.min(...all), Math.max(...all)].map(threshold);
  const caption = [
    `Average precision and recall at ${overlapName(tab)} ${lowest}${all.length > 1 ? ` to ${highest}` : ""}. `,
    result.bootstrap && method(result.bootstrap),
  ];
  return card("Summary", caption, [false, true].map((isRecall) =>
    tiles(tab.figures.filter((figure) => figure.is_recall === isRecall).map(tile))));
}

function errorCard(tab, own) {
  const all = tab.result.errors;
  const errors = own?.errors ?? all;
  const kinds = [...errorKinds, ...errorTotals];
  const widest = most(kinds.map(([key]) => errors[key].ap_lost));
  const row = ([key, name, meaning, colour], index) =>
    h("tr", { class: index === errorKinds.length ? "apart" : undefined },
      h("td", { class: "left" }, name, faint(meaning)),
      h("td", { class: "wide" }, bar([errors[key].ap_lost / widest, colour])),
      h("td", {}, h("strong", {}, fixed(errors[key].ap_lost))),
      h("td", { class: "faint" }, whole(errors[key].count)));
  return card("Where the AP is lost",
    `What the AP at ${overlapName(tab)} ${threshold(all.iou_threshold)}${own ? "" : `, now ${fixed(all.ap)},`} would gain if one kind of error were put right.`,
    h("table", { class: "errors" },
      h("tr", {}, h("th"), h("th"), h("th", {}, "AP lost"), h("th", {}, "Count")),
      kinds.map(row)));
}

/** The mean over some classes. Each curve is a list of steps: height in thousandths, length. */
function meanCurve(curves, index, points) {
  const heights = points.map(() => 0);
  for (const steps of curves.map((own) => own[index])) {
    for (let step = 0, point = 0; step < steps.length; step += 2) {
      for (let left = steps[step + 1]; left > 0; --left) heights[point++] += steps[step];
    }
  }
  // It ends where it meets the axis, along which the curves would hide each other.
  const shown = points.slice(0, heights.findLastIndex((height) => height > 0) + 2);
  return shown.flatMap((recall, point) => [recall, heights[point] / 1000 / curves.length]);
}

function curveCard(tab, own) {
  const curves = (own ? [tab.curves[own.index]] : tab.curves).filter(Boolean);
  const all = tab.iou_thresholds;
  const stride = Math.ceil(all.length / 12);
  const order = upTo(all.length).sort((a, b) => all[a] - all[b]).filter((_, place) => place % stride === 0);
  const lines = curves.length === 0 ? [] : order.map((index, place) => {
    const along = place / Math.max(order.length - 1, 1);
    return {
      name: threshold(all[index]),
      colour: `hsl(${222 + 178 * along} 72% 52%)`,
      points: meanCurve(curves, index, tab.recall_points),
    };
  });
  const best = (own ?? (tab.curves.length === 1 ? tab.result.per_class[0] : undefined))?.best_f1;
  const bestText = best?.score != null && `The dot is the best F1, ${fixed(best.f1)}, at a score of ${general(best.score)}.`;
  const dots = bestText ? [{ at: [best.recall, best.precision], colour: "var(--ink)", name: bestText }] : [];
  const scope = curves.length === 0 ? "There are no objects to find."
    : `One curve for each ${overlapName(tab)} threshold${curves.length > 1 ? `, averaged over ${whole(curves.length)} classes` : ""}. `;
  return card("Precision and recall", [scope, bestText], [chart("Recall", "Precision", lines, dots), legend(lines)]);
}

function confusionCard(tab, classes, own) {
  const places = new Map(classes.map(({ id, index }) => [id, index]));
  const cells = tab.result.confusion.map(({ truth, detected, count }) =>
    [places.get(truth) ?? background, places.get(detected) ?? background, count]);
  return matrixCard("Confusion",
    `Rows are objects, and columns are detections with a score of at least ${tab.result.min_score}.`,
    classes.map(({ name }) => name), cells, { focus: own?.index, hasBackground: true });
}

function imageCard(tab) {
  const images = tab.result.worst_images.map((image) =>
    ({ ...image, name: image.file_name || (image.id == null ? "No id" : `Image ${image.id}`) }));
  const fileName = ({ name }) => h("div", { class: "file", title: name }, h("bdi", {}, name));
  const widest = most(images.map((image) => sum(imageParts.map(([key]) => image[key]))));
  const columns = [
    { title: "Image", class: "left", key: (image) => image.name, cell: fileName },
    { title: "", class: "wide", cell: (image) => bar(...imageParts.map(([key, , colour]) => [image[key] / widest, colour])) },
    ...imageParts.map(([key, name, colour]) =>
      ({ title: h("span", { style: `color:${colour}` }, name), key: (image) => image[key] })),
  ];
  return card("Worst images",
    `Those with the most errors, over all classes, at a score of at least ${tab.result.min_score}.`,
    images.length > 0 ? table(columns, images) : h("p", {}, "No image has an error."));
}

function mainError(own) {
  const losses = errorKinds.map(([key]) => own.errors[key].ap_lost);
  return most(losses) > 0 ? errorKinds[losses.indexOf(most(losses))][1] : null;
}

function classCard(tab, classes, options) {
  const { errors, intervals } = tab.result;
  const number = (title, key, hint) => ({ title, key, hint, cell: (own) => fixed(key(own)) });
  const columns = [
    { title: "Class", class: "name", key: (own) => own.name },
    { title: "Objects", key: (own) => own.truths, cell: (own) => whole(own.truths) },
    number("AP", (own) => own.ap),
    { title: "", class: "wide", cell: (own) => bar([own.ap, "var(--blue)"]) },
    intervals && { title: "Interval", class: "faint", cell: (own) => span(own.ap_interval) },
    number("AP50", (own) => own.ap_50),
    number("AP75", (own) => own.ap_75),
    number("AR", (own) => own.ar),
    ...(!errors ? [] : [
      number("Best F1", (own) => own.best_f1.f1),
      number("At score", (own) => own.best_f1.score, "Keep the detections that reach this score"),
      number("Precision", (own) => own.best_f1.precision, "At that score"),
      number("Recall", (own) => own.best_f1.recall, "At that score"),
      { title: "Costliest error", class: "left", key: mainError, cell: (own) => mainError(own) ?? none },
    ]),
  ];
  const caption = [
    errors && `The best F1 is at ${overlapName(tab)} ${threshold(errors.iou_threshold)}. `,
    classes.length > 1 && `Click a heading to sort${errors ? ", or a row to plot its class" : ""}.`,
  ];
  return listCard("Classes", caption, columns, classes, { sortBy: "Objects", ...options });
}

function reportOf(tab) {
  const classes = withNames(tab.result.per_class);
  if (!tab.result.errors) return [summaryCard(tab), classCard(tab, classes)];
  const chooser = h("div", { class: "row chooser" });
  const plots = h("div", { class: "pair" });
  const confusion = h("div", { class: "stack" });
  let chosen;
  function choose(own) {
    chosen = own;
    const options = [...classes].sort((a, b) => a.name.localeCompare(b.name, "en", { numeric: true }));
    show(chooser, h("h2", {}, own?.name ?? "All classes"),
      choice("Class", [[-1, "All classes"], ...options.map(({ index, name }) => [index, name])],
        own?.index ?? -1, (index) => choose(classes[index])));
    show(plots, errorCard(tab, own), curveCard(tab, own));
    show(confusion, confusionCard(tab, classes, own));
  }
  choose();
  const links = classes.length < 2 ? {} : {
    isChosen: (own) => own === chosen,
    choose(own) {
      choose(own === chosen ? undefined : own);
      plots.scrollIntoView({ block: "nearest", behavior: "smooth" });
    },
  };
  return [summaryCard(tab), classes.length > 1 && chooser, plots, classCard(tab, classes, links), pair(confusion, imageCard(tab))];
}

/** Rows have a `name`, the two values, and the members of a difference. */
function differenceColumns(title, rows) {
  const reach = most(rows.flatMap((row) => [row.low, row.high, row.value].map(Math.abs))) * 1.03 || 1;
  const at = (value) => 0.5 + value / reach / 2;
  const verdict = (row) => (row.low > 0 ? "better" : row.high < 0 ? "worse" : undefined);
  const colours = { better: "var(--green)", worse: "var(--red)" };
  const plot = (row) =>
    h("div", { class: "bar" }, mark(0.5, 0.5, "var(--grey)"), row.low != null && [
      mark(at(row.low), at(row.high), `color-mix(in srgb,${colours[verdict(row)] ?? "var(--grey)"} 55%,transparent)`),
      mark(at(row.value), at(row.value), "var(--ink)"),
    ]);
  return [
    { title, class: "name", key: (row) => row.name },
    rows[0]?.truths != null && { title: "Objects", key: (row) => row.truths, cell: (row) => whole(row.truths) },
    { title: "A", key: (row) => row.first, cell: (row) => fixed(row.first) },
    { title: "B", key: (row) => row.second, cell: (row) => fixed(row.second) },
    { title: "B \u2212 A", key: (row) => row.value, cell: (row) => h("span", { class: verdict(row) }, signed(row.value)) },
    { title: "", class: "wide", cell: plot },
    { title: "Interval", class: "faint", key: (row) => row.low, cell: (row) => span(row, signed) },
    { title: "p", hint: "How often swapping images between A and B gives a difference as large", key: (row) => row.p_value, cell: (row) => fixed(row.p_value) },
  ];
}

function comparisonOf(tab) {
  const { first, second, difference, bootstrap } = tab.comparison;
  const figures = tab.figures.map((figure) =>
    ({ ...difference[figure.name], name: figureName(tab, figure), first: first[figure.name], second: second[figure.name] }));
  const seconds = new Map(second.per_class.map(({ id, ap }) => [id, ap]));
  const classes = withNames(difference.per_class).map((own) =>
    ({ ...own, first: first.per_class[own.index].ap, second: seconds.get(own.id) }));
  const [better, worse] = [(own) => own.low > 0, (own) => own.high < 0].map((test) => classes.filter(test).length);
  const [headline] = figures;
  const verdict = headline.low > 0 ? "B is better than A" : headline.high < 0 ? "B is worse than A" : "Neither is clearly better";
  return [
    card(`${verdict}: AP ${signed(headline.value)} (${span(headline, signed)})`,
      [`A is ${tab.first}, and B is ${tab.second}.`, h("br"), method(bootstrap)],
      table(differenceColumns("Figure", figures), figures)),
    listCard("AP by class",
      `B is clearly better in ${counted(better, "class", "classes")}, and worse in ${whole(worse)}. Among many classes, some seem so by chance.`,
      differenceColumns("Class", classes), classes, { sortBy: "Objects" }),
  ];
}

function showTab(tab) {
  const result = tab.result ?? tab.comparison.first;
  const button = (other) =>
    h("button", { "aria-pressed": other === tab, click: () => showTab(other) }, typeNames[other.iou_type]);
  show(document.querySelector("main"), h("div", { class: "stack" },
    heading(facts(tab, result), data.length > 1 && data.map(button)),
    notes([...new Set([...result.warnings, ...(tab.comparison?.second.warnings ?? [])])]),
    tab.comparison ? comparisonOf(tab) : reportOf(tab)));
}

if (data.length > 0) showTab(data[0]);
