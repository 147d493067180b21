// What QuickJS has beyond the language.

declare class DOMException extends Error {
  constructor(message?: string, name?: string);
}
declare function atob(base64: string): string;
declare function btoa(latin1: string): string;

// The engine's.
declare function setTimeout(callback: () => void, milliseconds: number): { unref(): void };
