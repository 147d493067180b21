/**
 * Makes a program wait at its end for the promises that it passes to `start`.
 * @param {(host: object, start: (promise: Promise<unknown>) => void) => Promise<unknown>} program
 */
(program) => async (/** @type {object} */ host) => {
  /** @type {Promise<void>[]} */
  const ends = [];
  // `finally` leaves a rejection unhandled, so it fails the run at once.
  const result = await program(host, (promise) => void ends.push(new Promise((end) => promise.finally(end))));
  for (const end of ends) await end;
  return result;
};
