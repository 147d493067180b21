// How Node writes dates in a locale.

import patterns from "../../../js/globals/intl/date-patterns.js";

const STYLES = ["full", "long", "medium", "short"];
const WIDTHS = [undefined, "numeric", "2-digit", "short", "long", "narrow"];
const LETTERS = {
  era: "G",
  year: "y",
  month: "M",
  weekday: "E",
  day: "d",
  minute: "m",
  second: "s",
  timeZoneName: "z",
};

/** Every number in it has one digit, so padding shows. */
const SAMPLE = Date.UTC(2024, 0, 5, 3, 4, 6);
const times = (length, at) => Array.from({ length }, (_, index) => at(index));
const SERIES = {
  month: times(12, (month) => Date.UTC(2024, month, 5)),
  weekday: times(7, (day) => Date.UTC(2023, 0, day + 1)),
  era: [Date.UTC(-1, 0, 5), SAMPLE],
  dayPeriod: times(24, (hour) => Date.UTC(2024, 0, 5, hour, 30)),
};
const OFFSETS = {
  "whole +": ["shortOffset", "Asia/Tokyo"],
  "whole -": ["shortOffset", "America/Lima"],
  "short +": ["shortOffset", "Asia/Kolkata"],
  "short -": ["shortOffset", "America/St_Johns"],
  "long +": ["longOffset", "Asia/Kolkata"],
  "long -": ["longOffset", "America/St_Johns"],
};

/** Each way to take one item from every list, joined, the plainest first. */
export const product = (...lists) =>
  lists.reduce((heads, list) => heads.flatMap((head) => list.map((item) => head + item)), [""]);

function skeletons() {
  const [G, y, M] = [
    ["", "G", "GGGG", "GGGGG"],
    ["y", "yy"],
    ["M", "MM", "MMM", "MMMM", "MMMMM"],
  ];
  const [E, d, m, s, z] = [
    ["EEE", "EEEE", "EEEEE"],
    ["d", "dd"],
    ["m", "mm"],
    ["s", "ss"],
    ["", "z", "zzzz"],
  ];
  const hour = ["h", "hh", "H", "HH"];
  const dates = [[M], [d], [E], [E, d], [M, d], [M, E, d], [G, y], [G, y, M], [G, y, M, d], [y, M, E, d]];
  // With a numeric month, this crashes Node in some locales.
  dates.push([G.slice(1), y, M.slice(2), E, d]);
  const clocks = [[hour], [hour, m], [hour, m, s]].flatMap((fields) => [
    [...fields, z],
    [E, ...fields, z],
  ]);
  return [...dates, ...clocks, [m], [s], [m, s], [E, z.slice(1)]].flatMap((lists) => product(...lists));
}

function optionsOf(skeleton) {
  const options = {};
  for (const [field, letter] of skeleton.matchAll(/(.)\1*/g)) {
    const name = Object.keys(LETTERS).find((name) => LETTERS[name] === letter) ?? "hour";
    options[name] = field === "G" || field === "z" ? "short" : WIDTHS[field.length];
    if (name === "hour") options.hourCycle = letter === "h" ? "h12" : "h23";
  }
  return options;
}

export function dateFacts(tag) {
  const fixed = { calendar: "gregory", numberingSystem: "latn", timeZone: "UTC" };
  const formatterOf = (options) => new Intl.DateTimeFormat(tag, { ...fixed, ...options });
  const part = (formatter, type, time) => formatter.formatToParts(time).find((part) => part.type === type)?.value;
  const series = (formatter, type) => SERIES[type].map((time) => part(formatter, type, time)).join("|");
  const zoneName = (timeZoneName, timeZone) => part(formatterOf({ timeZoneName, timeZone }), "timeZoneName", SAMPLE);

  const namesIn = (skeleton, type) => series(formatterOf(optionsOf(skeleton)), type);
  const periods = namesIn("hm", "dayPeriod").split("|");
  const names = { a: `${periods[0]}|${periods[12]}`, G: namesIn("Gy", "era") };
  for (const width of [3, 4, 5]) {
    const [M, L, E, c, G] = [..."MLEcG"].map((letter) => letter.repeat(width));
    names[M] = namesIn(`y${M}d`, "month");
    // Greek has its other form only before a year.
    names[L] = [namesIn(M, "month"), namesIn(`y${M}`, "month")].find((list) => list !== names[M]) ?? names[M];
    names[E] = namesIn(`yMMMM${E}d`, "weekday");
    names[c] = namesIn(E, "weekday");
    if (width > 3) names[G] = namesIn(`${G}y`, "era");
  }

  /** The field whose list of names `formatter` takes its `type` from. */
  function nameField(formatter, type, asked) {
    const shown = series(formatter, type);
    if (type === "dayPeriod") {
      if (shown === periods.join("|")) return "a";
      names.B = shown;
      return "B";
    }
    const letters = { month: "ML", weekday: "Ec", era: "G" }[type];
    const widths = [WIDTHS.indexOf(asked), 4, 3, 5].filter((width) => width >= 3);
    const fields = widths.flatMap((width) => [...letters].map((letter) => letter.repeat(width).replace(/^GGG$/, "G")));
    return fields.find((field) => names[field] === shown) ?? fields[0];
  }

  function patternOf(options) {
    const formatter = formatterOf(options);
    const field = ({ type, value }) => {
      if (type === "year") return value.length === 2 ? "yy" : "y";
      if (type === "hour") return (options.hourCycle === "h12" ? "h" : "H").repeat(value.length);
      if (type === "timeZoneName")
        return value === longUtc && (options.timeZoneName === "long" || options.timeStyle === "full") ? "zzzz" : "z";
      if (type in SERIES && !/^\d+$/.test(type === "month" && value)) return nameField(formatter, type, options[type]);
      return LETTERS[type].repeat(value.length);
    };
    return formatter
      .formatToParts(SAMPLE)
      .map((part) => (part.type === "literal" ? part.value : `{${field(part)}}`))
      .join("");
  }

  const longUtc = zoneName("long", "UTC");
  const resolved = (options) => new Intl.DateTimeFormat(tag, { hour: "numeric", ...options }).resolvedOptions();
  const glue = (date) =>
    patternOf(optionsOf(`${date}Hms`))
      .replace(patternOf(optionsOf(date)), "{date}")
      .replace(patternOf(optionsOf("Hms")), "{time}");
  const facts = Object.entries({
    calendar: resolved().calendar,
    hourCycle: resolved().hourCycle,
    hour12: resolved({ hour12: true }).hourCycle,
    z: "{z}",
    "zone UTC": zoneName("short", "UTC"),
    "zone GMT": zoneName("short", "Europe/London"),
    "glue full": glue("yMMMMEEEEd"),
    "glue long": glue("yMMMMd"),
    "glue medium": glue("yMMMd"),
    "glue short": glue("yMd"),
  });
  for (const [form, sample] of Object.entries(OFFSETS)) {
    const field = (digits) => (digits === "30" ? "{mm}" : `{${"H".repeat(digits.length)}}`);
    facts.push([`offset ${form}`, zoneName(...sample).replace(/\d+/g, field)]);
  }

  // Two patterns that differ only in which of two equal lists of names they use mean the same.
  const meaning = (pattern) => pattern?.replace(/\{(\w+)\}/g, (whole, field) => names[field] ?? whole);
  function addPattern(key, options, derive) {
    const pattern = patternOf(options);
    facts.push([key, pattern, (known) => derive(known) === pattern || meaning(derive(known)) === meaning(pattern)]);
  }
  for (const key of skeletons()) addPattern(key, optionsOf(key), (known) => patterns.patternOfFields(known, key, ""));
  for (const dateStyle of [undefined, ...STYLES]) {
    for (const timeStyle of dateStyle ? [undefined, ...STYLES] : STYLES) {
      for (const [hour, hourCycle] of Object.entries({ h: "h12", H: "h23" })) {
        const derive = (known) => patterns.patternOfStyles(known, dateStyle, timeStyle, hour);
        addPattern(patterns.styleKey(dateStyle, timeStyle, hour), { dateStyle, timeStyle, hourCycle }, derive);
      }
    }
  }
  for (const [field, list] of Object.entries(names))
    facts.push([`names ${field}`, list, (known) => patterns.namesOf(known, field) === list]);
  return facts;
}
