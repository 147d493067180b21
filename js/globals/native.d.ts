// The functions of `src/engine/globals/`, as `require("./native")` gives them.

export type UrlComponent =
  "protocol" | "username" | "password" | "host" | "hostname" | "port" | "pathname" | "search" | "hash";
export type UrlComponents = Record<UrlComponent | "href" | "origin", string>;

export function compile(file: string): (module: { exports: unknown }, require: (path: string) => unknown) => void;
export function randomBytes(length: number): Uint8Array;
export function parseDate(text: string): number;

export const isLocalOffsetFixed: boolean;
export function fromLocalClock(time: number): number;
/** One of: year, month from 1, day, weekday, hour, minute, second, millisecond, and offset in seconds. */
export function localField(time: number, index: number): number;

export function parseCsv(
  text: string,
  options: { delimiter?: number; names?: string[]; arrays: boolean; skipLines: number; pad: boolean; quotes: boolean },
): unknown[];
export function parseYaml(text: string, ignoreTags: boolean): unknown[];

export function encodeUtf8(text: string): Uint8Array<ArrayBuffer>;
export function utf8Length(text: string): number;
export function decodeUtf8(bytes: Uint8Array, fatal: boolean): string | undefined;
export function digest(algorithm: string, bytes: Uint8Array): Uint8Array | undefined;

export function parseUrl(input: string, base: string | undefined): UrlComponents | undefined;
export function changeUrl(href: string, component: UrlComponent, value: string): UrlComponents | undefined;
export function parseQuery(query: string): [string, string][];

// The rest exist only with the Cargo feature `intl`. `options` and `rounding` are JSON text, and numbers are decimal text.

export type Part = { type: string; value: string };

export function normalizeLocale(tag: string): string | undefined;
export function localeLine(tag: string): string | undefined;

export function compare(options: string | undefined, left: unknown, right: unknown): number;
export function formatNumber(options: string, number: string, toParts: false): string;
export function formatNumber(options: string, number: string, toParts: true): Part[];

export function zoneId(zone: string | undefined): string | undefined;
export function zoneClock(zone: string | undefined, time: number): number[];
export function zoneName(locale: string, long: boolean, zone: string | undefined, time: number): string | undefined;

export function pluralCategory(locale: string, ordinal: boolean, rounding: string, number: string): string;
export function pluralCategories(locale: string, ordinal: boolean): string[];
export function changeCase(language: string, upper: boolean, text: string): string;
export function graphemeEnds(text: string): number[];
