// The functions of `src/engine/globals/`, as `require("./native")` gives them.

export type UrlComponent =
  "protocol" | "username" | "password" | "host" | "hostname" | "port" | "pathname" | "search" | "hash";
export type UrlComponents = Record<UrlComponent | "href" | "origin", string>;

export function compile(file: string): (module: { exports: unknown }, require: (path: string) => unknown) => void;
export function randomBytes(length: number): Uint8Array;
export function parseDate(text: string): number;

export function encodeUtf8(text: string): Uint8Array<ArrayBuffer>;
export function utf8Length(text: string): number;
export function decodeUtf8(base64: string, fatal: boolean): string | undefined;
export function digest(algorithm: string, base64: string): Uint8Array | undefined;

export function parseUrl(input: string, base: string | undefined): UrlComponents | undefined;
export function changeUrl(href: string, component: UrlComponent, value: string): UrlComponents | undefined;
export function parseQuery(query: string): [string, string][];
