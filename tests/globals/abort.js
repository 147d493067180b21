const controller = new AbortController();
const either = AbortSignal.any([new AbortController().signal, controller.signal]);
const removed = () => console.log("removed");
controller.signal.addEventListener("abort", (event) => console.log(event.type, event.target === controller.signal));
controller.signal.addEventListener("abort", removed);
controller.signal.removeEventListener("abort", removed);
controller.abort();
controller.abort("again");
console.log(either.aborted, either.reason.name, either.reason.message);
try {
  AbortSignal.abort("why").throwIfAborted();
} catch (reason) {
  console.log(reason);
}

const target = new EventTarget();
target.addEventListener("ping", (event) => console.log(event.detail), { once: true });
target.dispatchEvent(new CustomEvent("ping", { detail: "first" }));
target.dispatchEvent(new CustomEvent("ping", { detail: "second" }));

const [soon, late] = [AbortSignal.timeout(1), AbortSignal.timeout(3_600_000)];
await new Promise((resolve) => setTimeout(resolve, 20));
console.log(soon.reason.name, late.aborted);
