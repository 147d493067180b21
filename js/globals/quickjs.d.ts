// The globals that QuickJS adds to the standard language.

declare class DOMException extends Error {
  constructor(message?: string, name?: string);
}
declare function atob(base64: string): string;
declare function btoa(latin1: string): string;

// Defined in `js/prelude/timers.js`.
declare function setTimeout(callback: () => void, milliseconds: number): { unref(): void };
