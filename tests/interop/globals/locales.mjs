// Prints `src/engine/globals/intl/locales.tsv`: what Node's formatting shows about each locale and ICU4X's data does not.
// For example, ICU4X has three lengths of each date format, which cannot tell German "5.1.2024" from "05.01.2024".
//
// A fact is a key, a value and, if a rule can give it, a function that says whether it follows from earlier facts.

import { dateFacts, product } from "./date-facts.mjs";
import { numberFacts } from "./number-facts.mjs";
import { phraseFacts } from "./phrase-facts.mjs";

const LANGUAGES =
  `en ar bg ca cs da de el es et fa fi fil fr he hi hr hu id is it ja ko lt lv ms nb nl no pl pt ro ru sk
  sl sv th tr uk vi zh`.split(/\s+/);
const SCRIPTS = { zh: ["Hans", "Hant"] };

function tagsOf(language) {
  const alphabet = [..."ABCDEFGHIJKLMNOPQRSTUVWXYZ"];
  const regions = ["001", "150", "419", ...product(alphabet, alphabet)].map((region) => `-${region}`);
  const tags = product([language], ["", ...(SCRIPTS[language] ?? []).map((script) => `-${script}`)], ["", ...regions]);
  return tags.filter((tag) => new Intl.DateTimeFormat(tag).resolvedOptions().locale === tag);
}

function collatorFacts(tag) {
  const { locale, caseFirst, ignorePunctuation } = new Intl.Collator(tag).resolvedOptions();
  return Object.entries({ collator: locale, caseFirst, ignorePunctuation: `${ignorePunctuation}` });
}

/** The facts that do not follow from those `inherited`. */
function novel(facts, inherited) {
  const [known, own] = [{ ...inherited }, []];
  for (const [key, value, follows = () => known[key] === value] of facts) {
    if (!follows(known)) own.push([key, (known[key] = value)]);
  }
  return own;
}

let english = {};
for (const language of LANGUAGES) {
  const parents = new Map([[language === "en" ? "" : "en", english]]);
  for (const tag of tagsOf(language)) {
    const facts = [...collatorFacts(tag), ...numberFacts(tag), ...dateFacts(tag), ...phraseFacts(tag)];
    const choices = Array.from(parents, ([parent, known]) => [parent, novel(facts, known)]);
    const [parent, own] = choices.reduce((best, next) => (next[1].length < best[1].length ? next : best));
    if (own.length > 0) parents.set(tag, { ...parents.get(parent), ...Object.fromEntries(own) });
    if (tag === "en") english = parents.get(tag);
    console.log([tag, parent, ...own.map((fact) => fact.join("="))].join("\t"));
  }
}
